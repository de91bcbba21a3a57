"""What the names of files and folders say: which are pictures, and which belong together."""

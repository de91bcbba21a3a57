"""Data folders: which files belong to which picture."""

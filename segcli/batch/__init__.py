"""Jobs over the files of a folder. Nothing here prints."""

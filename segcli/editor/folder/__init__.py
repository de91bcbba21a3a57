"""What the editor keeps in a data folder: histories, saved masks and the list of classes."""

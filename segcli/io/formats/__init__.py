"""Other tools' files of labels and boxes. `format.py` says how to add a format."""

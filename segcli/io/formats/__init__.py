"""Other tools' files of labels and boxes."""

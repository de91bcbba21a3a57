"""The one exception that means "the input is wrong", as opposed to "segcli is wrong"."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file or value, and the cause."""

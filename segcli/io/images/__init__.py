"""Reading and writing image files. `formats.py` says how to add a format."""

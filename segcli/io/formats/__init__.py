"""Files of boxes, a format a module."""

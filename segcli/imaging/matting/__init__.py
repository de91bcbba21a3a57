"""Soft alpha: how much of each pixel the object covers, and the object's colour there."""

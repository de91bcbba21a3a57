"""Classifiers turn a picture into maps of each pixel's odds, for a decoder to read."""

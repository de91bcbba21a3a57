"""Learning a model from arrays, and scoring it. Nothing here opens a file."""

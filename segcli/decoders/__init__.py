"""Decoders turn a classifier's maps and a prompt into labels, by MAP inference."""

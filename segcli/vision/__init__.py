"""Prompts, cues, energies, losses and the segmenter: arrays in, arrays out."""

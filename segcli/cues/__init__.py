"""Cues: the terms of the energy, which know nothing of their weights."""

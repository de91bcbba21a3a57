"""Cues: each a function from a scene to one term of the energy, named as models name it."""

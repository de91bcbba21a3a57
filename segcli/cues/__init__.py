"""Cues: the terms of the energy. Importing a module puts its cues in the registry."""

from segcli.cues import box, colour, contrast, geodesic, logits, paper, place  # noqa: F401

"""Every cue, by the name that models know it by.

A saved model relies on what its cues compute. So a released cue never changes, and a better one
gets a new name.
"""

from collections.abc import Callable
from typing import TypeAlias

from segcli.arrays import Floats
from segcli.cues import blend, box, colour, contrast, geodesic, logits, paper, place
from segcli.cues.scene import Scene

Cue: TypeAlias = Callable[[Scene], Floats]

UNARY_CUES: dict[str, Cue] = {cue.__name__: cue for cue in (
    paper.foreground, paper.background,
    colour.colour, colour.local_colour, colour.regional_colour, colour.novel_colour,
    colour.off_frame_colour, colour.texture, colour.mixture, colour.refit_local_colour,
    colour.refit_colour, colour.refit_texture, colour.refit_mixture, blend.blend,
    geodesic.geodesic, geodesic.geodesic_with_frame, geodesic.near_foreground,
    geodesic.near_background, geodesic.barrier_ratio, geodesic.enclosure, geodesic.barrier,
    box.box_centre, box.central_colour, box.guessed_colour, box.guessed_texture, box.unfilled,
    place.grow, place.shrink, place.remoteness, place.previous, place.previous_shape, place.stray,
    logits.prior, logits.prior_shape, logits.prior_colour, logits.look,
)}  # fmt: skip
"""Each of these scores the open pixels. A higher score is more like foreground."""

EDGE_CUES: dict[str, Cue] = {cue.__name__: cue for cue in (
    paper.edge_0, paper.edge_90, paper.edge_45, paper.edge_135,
    contrast.length, contrast.faint_contrast, contrast.contrast, contrast.strong_contrast,
    contrast.soft_contrast, contrast.salient_contrast, contrast.faint_step, contrast.strong_step,
    logits.prior_contrast,
)}  # fmt: skip
"""Each of these gives every edge a price for being cut, which is never negative."""

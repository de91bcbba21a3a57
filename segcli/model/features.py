"""The feature sets: the cuts that answer each kind of prompt, and the cues that each weighs.

Saved models name these cues and rely on what they compute. A new cue goes into a new feature set,
or into a new version of the model format whose migration gives it a negligible weight.
"""

from dataclasses import replace

from segcli.cues import box, colour, contrast, geodesic, paper, place
from segcli.cues import logits as prior
from segcli.model.cascade import Stage

_PAPER = Stage(
    (paper.foreground, paper.background),
    (paper.edge_0, paper.edge_90, paper.edge_45, paper.edge_135),
)
_PAPER_TWICE = (replace(_PAPER, pixels=24_000), replace(_PAPER, band=0.02))

_BIAS = (place.grow, place.shrink)
_NEAR_MARKS = (geodesic.near_foreground, geodesic.near_background)
_REFIT = (colour.refit_local_colour, colour.refit_texture, colour.refit_mixture)
_EDGES = (contrast.length, contrast.faint_contrast, contrast.contrast, contrast.salient_contrast)
_ALL_EDGES = (*_EDGES, contrast.strong_contrast, contrast.soft_contrast)

_BAND = (colour.local_colour, colour.novel_colour, geodesic.geodesic, *_NEAR_MARKS, *_BIAS)
_BOUNDARY = Stage(
    (colour.local_colour, colour.refit_local_colour, colour.refit_colour, place.previous, *_BIAS),
    _EDGES,
    band=0.015,
)
_TRIMAP = (
    Stage((colour.texture, *_BAND), _EDGES, pixels=40_000),
    Stage((*_REFIT, place.previous, *_BAND), _EDGES, pixels=40_000),
    _BOUNDARY,
)
_SURROUNDINGS = Stage(
    (colour.local_colour, colour.novel_colour, *_REFIT, place.previous, *_BIAS),
    _EDGES,
    pixels=60_000,
    band=0.05,
)

_BOX_FIRST = (
    colour.colour,
    colour.texture,
    colour.mixture,
    box.central_colour,
    box.guessed_colour,
    box.guessed_texture,
)
_BOX_ALWAYS = (geodesic.barrier, geodesic.enclosure, box.box_centre, *_NEAR_MARKS, *_BIAS)
_AGAIN = (colour.refit_colour, colour.refit_texture, colour.refit_mixture, place.previous_shape)
_BOX = (
    Stage((*_BOX_FIRST, *_BOX_ALWAYS), _ALL_EDGES, pixels=20_000),
    Stage(
        (colour.texture, *_AGAIN, place.stray, box.unfilled, *_BOX_ALWAYS),
        _ALL_EDGES,
        pixels=20_000,
    ),
    _SURROUNDINGS,
    _BOUNDARY,
)

_STROKES_FIRST = (colour.colour, colour.novel_colour, colour.texture, colour.mixture)
_STROKES_ALWAYS = (
    colour.regional_colour,
    colour.off_frame_colour,
    geodesic.geodesic,
    geodesic.geodesic_with_frame,
    geodesic.barrier_ratio,
    place.remoteness,
    *_NEAR_MARKS,
    *_BIAS,
)
_STROKES = (
    Stage((*_STROKES_FIRST, *_STROKES_ALWAYS), _ALL_EDGES, pixels=24_000),
    Stage((*_AGAIN, place.stray, *_STROKES_ALWAYS), _ALL_EDGES, pixels=24_000),
    _SURROUNDINGS,
    _BOUNDARY,
)

_MAP = (prior.prior, prior.prior_shape, prior.prior_colour, colour.local_colour, *_BIAS)
_MAP_EDGES = (*_EDGES, prior.prior_contrast)
_PRIOR = (
    Stage((*_MAP, colour.novel_colour, *_NEAR_MARKS), _MAP_EDGES, pixels=40_000),
    Stage((*_MAP, colour.refit_local_colour, place.previous), _MAP_EDGES, band=0.015),
)

FEATURES: dict[str, dict[str, tuple[Stage, ...]]] = {
    "paper": {"trimap": (_PAPER,), **dict.fromkeys(("box", "scribbles", "clicks"), _PAPER_TWICE)},
    "local": {
        "trimap": _TRIMAP,
        "box": _BOX,
        "scribbles": _STROKES,
        "clicks": _STROKES,
        "prior": _PRIOR,
    },
    "sam": dict.fromkeys(("trimap", "box", "scribbles", "clicks", "prior"), _PRIOR),
}

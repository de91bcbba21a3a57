"""What model format 1 meant. Its files hold only weights, and rely on this table: never edit it."""

from typing import Any

from segcli.errors import InputError

CHECKPOINT = "facebook/sam2.1-hiera-tiny"
_SETTINGS = {"margin": 0.15, "tile": 640, "tile_overlap": 16, "tile_band": 6}

_EDGES = "length faint_contrast contrast salient_contrast"
_ALL_EDGES = f"{_EDGES} strong_contrast soft_contrast"
_NEAR = "near_foreground near_background"
_REFIT = "refit_local_colour refit_texture refit_mixture previous"
_AGAIN = "refit_colour refit_texture refit_mixture previous_shape stray"
_IN_BAND = f"local_colour novel_colour geodesic {_NEAR} grow shrink"
_IN_BOX = f"barrier enclosure box_centre {_NEAR} grow shrink"
_GUESSED = "central_colour guessed_colour guessed_texture"
_BY_STROKES = "regional_colour off_frame_colour geodesic geodesic_with_frame barrier_ratio"
_BY_STROKES += f" remoteness {_NEAR} grow shrink"
_BY_PRIOR = "prior prior_shape prior_colour local_colour grow shrink"

# A stage is its unary cues, its edge cues, its pixels and its band.
_PAPER = ("foreground background", "edge_0 edge_90 edge_45 edge_135")
_PAPER_TWICE = [(*_PAPER, 24_000, None), (*_PAPER, 600_000, 0.02)]
_SURROUNDINGS = (f"local_colour novel_colour {_REFIT} grow shrink", _EDGES, 60_000, 0.05)
_ON_BOUNDARY = "local_colour refit_local_colour refit_colour previous grow shrink"
_BOUNDARY = (_ON_BOUNDARY, _EDGES, 600_000, 0.015)
_TRIMAP = [
    (f"texture {_IN_BAND}", _EDGES, 40_000, None),
    (f"{_REFIT} {_IN_BAND}", _EDGES, 40_000, None),
    _BOUNDARY,
]
_BOX = [
    (f"colour texture mixture {_GUESSED} {_IN_BOX}", _ALL_EDGES, 20_000, None),
    (f"texture {_AGAIN} unfilled {_IN_BOX}", _ALL_EDGES, 20_000, None),
    _SURROUNDINGS,
    _BOUNDARY,
]
_STROKES = [
    (f"colour novel_colour texture mixture {_BY_STROKES}", _ALL_EDGES, 24_000, None),
    (f"{_AGAIN} {_BY_STROKES}", _ALL_EDGES, 24_000, None),
    _SURROUNDINGS,
    _BOUNDARY,
]
_PRIOR = [
    (f"{_BY_PRIOR} novel_colour {_NEAR}", f"{_EDGES} prior_contrast", 40_000, None),
    (f"{_BY_PRIOR} refit_local_colour previous", f"{_EDGES} prior_contrast", 600_000, 0.015),
]
_STAGES: dict[str, Any] = {
    "paper": {"trimap": [(*_PAPER, 600_000, None)]}
    | dict.fromkeys(("box", "scribbles", "clicks"), _PAPER_TWICE),
    "local": {"trimap": _TRIMAP, "box": _BOX, "prior": _PRIOR}
    | dict.fromkeys(("scribbles", "clicks"), _STROKES),
    "sam": dict.fromkeys(("trimap", "box", "scribbles", "clicks", "prior"), _PRIOR),
}
_APPEARANCES: dict[str, dict[str, str]] = {
    "paper": {},
    "local": {"prior": "prior"},
    "sam": {"prior": "prior"} | dict.fromkeys(("trimap", "box", "scribbles", "clicks"), "sam"),
}
_WEIGHTS = ("posterior", "mean", "prior_mean", "shape", "spread")


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """The same model in format 2. Keys that format 1 did not have were ignored, and still are."""
    try:
        features = document["features"]
        settings = {"prior": {}, "sam": {"checkpoint": document.get("checkpoint", CHECKPOINT)}}
        return {
            "format": document["format"],
            "version": 2,
            "features": features,
            "prompts": {k: _fit(features, k, fit) for k, fit in document["prompts"].items()},
            "appearances": {name: settings[name] for name in _APPEARANCES[features].values()},
        }
    except KeyError as error:
        raise InputError(f"{error} is missing or unknown") from error
    except (TypeError, AttributeError) as error:
        raise InputError(str(error)) from error


def _fit(features: str, kind: str, fit: Any) -> dict[str, Any]:
    table, training = _STAGES[features][kind], fit["training"]
    if len(fit["stages"]) != len(table):
        raise InputError(f"{len(fit['stages'])} stages where {len(table)} belong")
    stages = [
        {"pixels": pixels, "band": band, "temperature": stage["temperature"]}
        | {"unaries": _weights(stage["unaries"], unaries), "edges": _weights(stage["edges"], edges)}
        for stage, (unaries, edges, pixels, band) in zip(fit["stages"], table, strict=True)
    ]
    appearance = _APPEARANCES[features].get(kind)
    settings = _SETTINGS | {"marked_islands_only": kind == "clicks" and appearance is None}
    return {"appearance": appearance, "settings": settings, "stages": stages, "training": training}


def _weights(weights: Any, cues: str) -> dict[str, Any]:
    return {"cues": cues.split()} | {key: weights[key] for key in _WEIGHTS if key in weights}

"""Opening model format 1, whose files hold only weights.

`format_1.json` says what those weights were for. Users' models rely on it, so it never changes.
"""

import json
from pathlib import Path
from typing import Any

from segcli.errors import InputError

CHECKPOINT = "facebook/sam2.1-hiera-tiny"
_WEIGHTS = ("posterior", "mean", "prior_mean", "shape", "spread")


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """The same model in format 2. Keys that format 1 did not have were ignored, and still are."""
    table = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    settings = {"prior": {}, "sam": {"checkpoint": document.get("checkpoint", CHECKPOINT)}}
    try:
        meant, prompts = table["prompts"][document["features"]], document["prompts"]
        fits = {kind: _fit(table, kind, meant[kind], fit) for kind, fit in prompts.items()}
    except KeyError as error:
        raise InputError(f"{error} is missing or unknown") from error
    except (TypeError, AttributeError) as error:
        raise InputError(str(error)) from error
    appearances = {name: settings[name] for each in meant.values() if (name := each["appearance"])}
    kept = {key: document[key] for key in ("format", "features")}
    return kept | {"version": 2, "prompts": fits, "appearances": appearances}


def _fit(table: Any, kind: str, meant: Any, fit: Any) -> dict[str, Any]:
    cascade, training = table["cascades"][meant["cascade"]], fit["training"]
    if len(fit["stages"]) != len(cascade):
        raise InputError(f"{len(fit['stages'])} stages where {len(cascade)} belong")
    stages = list(map(_stage, cascade, fit["stages"]))
    appearance = meant["appearance"]
    settings = table["settings"] | {"marked_islands_only": kind == "clicks" and appearance is None}
    return {"appearance": appearance, "settings": settings, "stages": stages, "training": training}


def _stage(meant: dict[str, Any], given: Any) -> dict[str, Any]:
    stage = meant | {"temperature": given["temperature"]}
    for sort in ("unaries", "edges"):
        weights = {key: given[sort][key] for key in _WEIGHTS if key in given[sort]}
        stage[sort] = {"cues": meant[sort].split()} | weights
    return stage

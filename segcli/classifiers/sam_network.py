"""Segment Anything 2 (Ravi et al., 2024), from a checkpoint in the layout of transformers.

That library takes half as long to import as a picture takes to embed, so the network is run here.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from PIL import Image

from segcli.arrays import Floats, Picture
from segcli.classifiers.dino import standardised
from segcli.classifiers.pytorch import import_torch, torch_device
from segcli.classifiers.storage import Checkpoint, fetch_checkpoint, loading, through_disk_cache
from segcli.imaging.view import View, cached
from segcli.prompts.boxes import Box
from segcli.prompts.prompt import Click

if TYPE_CHECKING:
    from segcli.classifiers.layers import Layer
    from segcli.classifiers.sam_encoder import Layout

_SIDE = 1024
_STEADY, _WOBBLE = 0.98, 0.05
"""A mask is steady if it keeps this share of its area when its threshold moves so far."""


class Network(NamedTuple):
    layers: "Layer"
    layout: "Layout"
    device: Any


def _read(folder: Path, device: Any) -> Network:
    from safetensors.torch import load_file

    from segcli.classifiers.layers import Layer
    from segcli.classifiers.sam_encoder import Layout

    config = json.loads((folder / "config.json").read_bytes())
    if not config["model_type"].startswith("sam2"):
        raise ValueError("it is not a SAM 2 model")
    layout = msgspec.convert(config["vision_config"]["backbone_config"], Layout)
    tensors = load_file(folder / "model.safetensors")
    layers = Layer({name: each.float().to(device) for name, each in tensors.items()})
    if not (layers["vision_encoder"] and layers["mask_decoder"]):
        raise ValueError("it holds only a part of a SAM 2 model")
    return Network(layers, layout, device)


def load_network(checkpoint: str) -> Network:
    return _loaded(_found(checkpoint))


def _found(name: str) -> Checkpoint:
    import_torch("sam", "SAM 2")  # Nothing is downloaded that could not be run.
    return fetch_checkpoint(name)


@lru_cache(maxsize=4)
def _loaded(checkpoint: Checkpoint) -> Network:
    device = torch_device()
    with loading(checkpoint.name):
        return _read(checkpoint.folder, device)


def embed(view: View, checkpoint: str) -> list[Floats]:
    """The encoder's feature maps."""
    return _embedding(view, _found(checkpoint))


@cached
def _embedding(view: View, checkpoint: Checkpoint) -> list[Floats]:
    return through_disk_cache(_encode, view.picture, checkpoint)


def _encode(picture: Picture, checkpoint: Checkpoint) -> list[Floats]:
    import torch

    from segcli.classifiers.sam_encoder import encode

    layers, layout, device = _loaded(checkpoint)
    square = Image.fromarray(picture).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    pixels = torch.tensor(standardised(np.asarray(square) / 255), device=device)
    maps = encode(layers, layout, pixels)
    return [each.half().cpu().numpy() for each in maps]


def decode(
    embedding: list[Floats],
    checkpoint: str,
    shape: tuple[int, ...],
    box: Box | None,
    clicks: list[Click],
    hint: Floats | None = None,
    several: bool = False,
) -> tuple[Floats, Floats]:
    """(masks, 256, 256) logits over the whole picture, and the IoU that SAM expects of each.

    `hint` is an earlier logit map to refine; `several` asks for three alternative answers.
    """
    layers, _, device = load_network(checkpoint)
    import torch

    from segcli.classifiers import sam_decoder

    def tensor(values: Floats) -> Any:
        return torch.tensor(values, device=device).float()

    corners = (
        [(*box[:2], sam_decoder.TOP_LEFT), (*box[2:], sam_decoder.BOTTOM_RIGHT)] if box else []
    )
    points = [
        (x / shape[1] + 0.5 / _SIDE, y / shape[0] + 0.5 / _SIDE, int(kind))
        for x, y, kind in (*clicks, *corners)
    ]
    earlier = None if hint is None else tensor(hint)
    answers = sam_decoder.decode(layers, [*map(tensor, embedding)], points, earlier)
    maps, ious = (each.cpu().numpy() for each in answers)
    chosen = [1, 2, 3] if several else [0 if _is_steady(maps[0]) else 1 + ious[1:].argmax()]
    return maps[chosen], ious[chosen]


def _is_steady(logits: Floats) -> bool:
    return bool(np.sum(logits > _WOBBLE) >= _STEADY * np.sum(logits > -_WOBBLE))

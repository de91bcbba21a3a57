"""DINOv2 (Oquab et al., 2023), a frozen network that describes each patch of a picture."""

from pathlib import Path
from typing import Any

import numpy as np

from segcli.arrays import Floats, Shape
from segcli.classifiers.pretrained import Family, as_tensor, find_checkpoint, load_pretrained
from segcli.classifiers.storage import Checkpoint, through_disk_cache
from segcli.imaging.resize import resize_values

CHECKPOINT = "facebook/dinov2-small"
MOST_PATCHES, TILE_PATCHES = 48, 36
"""Attention slows with the square of the area, so a side of more patches is cut into tiles."""


def _read(folder: Path, device: Any) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network, report = transformers.AutoModel.from_pretrained(
        folder, output_loading_info=True, local_files_only=True, trust_remote_code=False
    )
    if report["missing_keys"] or not network.config.model_type.startswith("dinov2"):
        raise ValueError("it is not a DINOv2 model")
    return network.float().to(device).eval().requires_grad_(False)


_DINO = Family("DINOv2", "deep", "transformers", _read)


def load_backbone(checkpoint: str) -> Any:
    return load_pretrained(_DINO, find_checkpoint(_DINO, checkpoint))


def patch_features(colours: Floats, grid: Shape, checkpoint: str) -> Floats:
    """(*grid, channels) features, in half precision, of (3, height, width) colours."""
    return through_disk_cache(_encode, colours, grid, find_checkpoint(_DINO, checkpoint))


def signature(checkpoint: str) -> Floats:
    """Its features of a fixed pattern. A copy of the weights has the same, under any name."""
    pattern = np.sin(np.arange(3 * 14 * 14).reshape(3, 14, 14) / 3) / 2 + 0.5
    return _encode(pattern, (1, 1), find_checkpoint(_DINO, checkpoint)).ravel()


def _encode(colours: Floats, grid: Shape, checkpoint: Checkpoint) -> Floats:
    """Join the middle layer, which describes texture, to the last, which describes objects."""
    import torch

    backbone = load_pretrained(_DINO, checkpoint)
    shape = tuple(backbone.config.patch_size * side for side in grid)
    resized = resize_values(np.moveaxis(colours, 0, 2).clip(0, 1), shape)
    batch = as_tensor(resized, backbone.device).permute(2, 0, 1)[None]
    layers = backbone(batch, output_hidden_states=True).hidden_states
    tokens = torch.cat([backbone.layernorm(layers[at][0]) for at in (len(layers) // 2, -1)], 1)
    # The first tokens stand for the whole picture, and not for patches.
    features: Floats = tokens[-grid[0] * grid[1] :].half().cpu().numpy()
    return features.reshape(*grid, -1)

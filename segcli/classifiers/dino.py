"""DINOv2 (Oquab et al., 2023), a frozen network that describes each patch of a picture.

ONNX Runtime runs it, and is imported on first use. It is not quantised: rounding to bytes would
turn the least difference between two processors into other masks.
"""

import json
import math
import os
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from segcli.arrays import Floats, Shape
from segcli.classifiers.storage import Checkpoint, fetch_checkpoint, loading, through_disk_cache
from segcli.errors import InputError
from segcli.imaging.resize import resize_values

CHECKPOINT = "facebook/dinov2-small"
DEPTHS = 0.5, 0.75, 0.9, 1
"""The features are the outputs of the layers at these shares of its depth. Early layers describe
texture, and late ones describe objects."""
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_SAME_WEIGHTS = 0.03
"""Rounding moves a signature by less than this share of its length."""


def patch_features(colours: Floats, grid: Shape, checkpoint: str) -> Floats:
    """(*grid, depths, channels) features, in half precision, of (3, height, width) colours."""
    return through_disk_cache(_encode, colours, grid, fetch_checkpoint(checkpoint))


def middle_and_last(features: Floats) -> Floats:
    """Join the channels of just those two layers."""
    return features[..., [0, -1], :].reshape(*features.shape[:-2], -1)


def signature(checkpoint: str) -> Floats:
    """Its features of a fixed pattern. A copy of the weights has the same, under any name."""
    pattern = np.sin(np.arange(3 * 14 * 14).reshape(3, 14, 14) / 3) / 2 + 0.5
    is_in_use = _loaded.cache_info().currsize > 0
    features = patch_features(pattern, (1, 1), checkpoint)
    if not is_in_use:  # This process may leave all the pictures to its workers.
        _loaded.cache_clear()
    return middle_and_last(features).ravel()


def check_weights(checkpoint: str, expected: Floats) -> None:
    """Refuse any but those with this signature, since the masks would be nonsense."""
    found, own = signature(checkpoint).astype(float), expected.astype(float)
    allowed = _SAME_WEIGHTS * np.linalg.norm(own)
    if not (found.shape == own.shape and np.linalg.norm(found - own) <= allowed):
        raise InputError(
            f"{checkpoint}: not the weights that the model was trained with; "
            "pass those as --checkpoint, or train again"
        )


def standardised(colours: Floats) -> Floats:
    """Scale (height, width, 3) colours from 0 to 1 as pretrained networks expect them."""
    return np.asarray((colours - _MEAN) / _DEVIATION, np.float32)


def _encode(colours: Floats, grid: Shape, checkpoint: Checkpoint) -> Floats:
    network = _loaded(checkpoint, _threads())
    shape = tuple(network.config["patch_size"] * side for side in grid)
    pixels = standardised(resize_values(np.moveaxis(colours, 0, 2).clip(0, 1), shape))
    inputs = {"pixels": np.moveaxis(pixels, 2, 0)[None], "places": network.places_of(grid)}
    (tokens,) = network.session.run(None, inputs)
    # The first tokens stand for the whole picture, and not for patches.
    return np.asarray(tokens[-grid[0] * grid[1] :], np.float16).reshape(*grid, len(DEPTHS), -1)


def _threads() -> int:
    """ONNX Runtime does not read the variable by which workers and users limit the threads."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(limit)
    from loky import cpu_count

    return int(cpu_count(only_physical_cores=True))


class _Network(NamedTuple):
    session: Any
    config: dict[str, Any]
    places: Floats
    """The (places, channels) embeddings of the square grid of patches that it was trained on."""

    def places_of(self, grid: Shape) -> Floats:
        """Resize them as PyTorch does in each variant. ONNX Runtime takes long over that."""
        side = math.isqrt(len(self.places))
        same, is_smooth = np.eye(side, dtype=np.float32), "registers" in self.config["model_type"]
        down, across = (
            np.asarray(Image.fromarray(same).resize((side, count), Image.Resampling.BICUBIC))
            if is_smooth
            else cv2.resize(same, (side, count), interpolation=cv2.INTER_CUBIC)
            for count in grid
        )
        return np.asarray(down @ self.places.T.reshape(1, -1, side, side) @ across.T)


@lru_cache(maxsize=1)
def _loaded(checkpoint: Checkpoint, threads: int) -> _Network:
    import onnxruntime as runtime

    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Threads that wait busily would hold up NumPy's, and pictures differ too much to plan memory.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False
    wants_gpu = (os.environ.get("SEGCLI_DEVICE") or "cuda") == "cuda"
    wanted = ["CUDAExecutionProvider"] * wants_gpu + ["CPUExecutionProvider"]
    providers = [each for each in wanted if each in runtime.get_available_providers()]
    with loading(checkpoint.name):
        config, tensors = _read(checkpoint)
        shapes = {name: each.shape for name, each in tensors.items()}
        graph, names = through_disk_cache(_graph, config, shapes)
        values = [runtime.OrtValue.ortvalue_from_numpy(tensors[name]) for name in names]
        options.add_external_initializers(names, values)
        session = runtime.InferenceSession(graph, options, providers)
    return _Network(session, config, tensors["embeddings.position_embeddings"][0, 1:])


def _read(checkpoint: Checkpoint) -> tuple[dict[str, Any], dict[str, Floats]]:
    """Its config and tensors. Under a head for classification, their names have a prefix."""
    from safetensors.numpy import load_file

    config = json.loads((checkpoint.folder / "config.json").read_bytes())
    if not (sort := config.get("model_type", "")).startswith("dinov2"):
        raise ValueError("it is not a DINOv2 model")
    tensors = load_file(checkpoint.folder / "model.safetensors").items()
    return config, {name.removeprefix(f"{sort}."): np.asarray(e, np.float32) for name, e in tensors}


def _graph(config: dict[str, Any], shapes: dict[str, Shape]) -> tuple[bytes, list[str]]:
    from segcli.classifiers.dino_graph import dino_graph

    return dino_graph(config, shapes, DEPTHS)

"""For the tests that run a network: a mark for those that need PyTorch, and a tiny DINOv2."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

needs_torch = pytest.mark.needs_torch
"""`conftest.py` makes these tests slow, or skips them."""


def save_backbone(folder, seed=0, width=16):
    """Two layers with made-up weights, whose features tell the colours and the place of a patch."""
    rng = np.random.default_rng(seed)
    shapes = {"embeddings.cls_token": (1, 1, width)}
    layers = {"layernorm": (width,), "embeddings.patch_embeddings.projection": (width, 3, 14, 14)}
    for path in ("encoder.layer.0", "encoder.layer.1"):
        parts = ["attention.query", "attention.key", "attention.value", "output.dense"]
        names = [*(f"attention.{each}" for each in parts), "mlp.fc1", "mlp.fc2"]
        layers |= {f"{path}.{name}": (width, width) for name in names}
        layers |= {f"{path}.norm{number}": (width,) for number in (1, 2)}
        shapes |= {f"{path}.layer_scale{number}.lambda1": (width,) for number in (1, 2)}
    for path, shape in layers.items():
        shapes |= {f"{path}.weight": shape, f"{path}.bias": shape[:1]}
    tensors = {name: rng.normal(0, 0.1, shape) for name, shape in shapes.items()}
    tensors["layernorm.weight"] = np.ones(width)
    tensors["embeddings.position_embeddings"] = rng.normal(0, 0.5, (1, 5, width))
    blocks = rng.normal(0, 1 / 14**2, (width, 3, 2, 2)).repeat(7, axis=2).repeat(7, axis=3)
    tensors["embeddings.patch_embeddings.projection.weight"] = 2 * blocks
    config = {"model_type": "dinov2", "hidden_size": width, "num_hidden_layers": 2}
    config |= {"num_attention_heads": 2, "patch_size": 14, "layer_norm_eps": 1e-6}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config), "utf-8")
    save_file({n: np.float32(each) for n, each in tensors.items()}, folder / "model.safetensors")
    return folder

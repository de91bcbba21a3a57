"""The backbone's graph, beside the model of transformers, and the tiles that it sees."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from segcli import InputError
from segcli.classifiers import dino, patches
from segcli.classifiers.storage import fetch_checkpoint
from tests.networks import needs_torch, save_backbone
from tests.scenes import garden

pytestmark = pytest.mark.usefixtures("network_cache")


def difference_from_pytorch(checkpoint, grid):
    import torch
    from transformers import AutoModel

    colours = np.float32(garden(0, tuple(14 * side for side in grid), 12)[0] / 255)
    reference = AutoModel.from_pretrained(fetch_checkpoint(checkpoint).folder).float()
    with torch.no_grad():
        batch = torch.tensor(dino.standardised(colours)).permute(2, 0, 1)[None]
        layers = reference(batch, output_hidden_states=True).hidden_states
        kept = [layers[int(np.ceil(depth * (len(layers) - 1)))][0] for depth in dino.DEPTHS]
        expected = reference.layernorm(torch.stack(kept, 1))[-grid[0] * grid[1] :].numpy()
    found = dino.patch_features(np.moveaxis(colours, 2, 0), grid, checkpoint)
    return np.linalg.norm(found.reshape(expected.shape) - expected) / np.linalg.norm(expected)


@needs_torch
@pytest.mark.parametrize("grid", [(1, 1), (9, 40)])
def test_the_real_checkpoint_gives_what_pytorch_gives(grid):
    assert difference_from_pytorch(dino.CHECKPOINT, grid) < 5e-4  # half precision


@needs_torch
@pytest.mark.parametrize(
    ("sort", "model", "more"),
    [
        ("Dinov2", "Model", {"use_swiglu_ffn": True}),
        ("Dinov2", "Model", {"qkv_bias": False}),
        ("Dinov2", "ForImageClassification", {}),
        ("Dinov2WithRegisters", "Model", {}),
    ],
)
def test_so_do_the_other_variants(tmp_path, sort, model, more):
    import torch
    import transformers

    sizes = {"hidden_size": 12, "num_hidden_layers": 3, "num_attention_heads": 2, "image_size": 70}
    torch.manual_seed(0)
    config = getattr(transformers, f"{sort}Config")(**sizes, **more, patch_size=14)
    network = getattr(transformers, sort + model)(config)
    for each in network.parameters():
        torch.nn.init.normal_(each, std=0.3)
    network.save_pretrained(tmp_path)
    assert difference_from_pytorch(str(tmp_path), (3, 8)) < 5e-4


def test_a_checkpoint_of_another_sort_is_refused(tmp_path):
    (save_backbone(tmp_path) / "config.json").write_text(json.dumps({"model_type": "vit"}), "utf-8")
    with pytest.raises(InputError, match="not a DINOv2 model"):
        dino.signature(str(tmp_path))


def test_a_missing_tensor_is_named(tmp_path):
    tensors = load_file(file := save_backbone(tmp_path) / "model.safetensors")
    save_file({n: each for n, each in tensors.items() if n != "layernorm.weight"}, file)
    with pytest.raises(InputError, match=r"lacks the tensor layernorm\.weight"):
        dino.signature(str(tmp_path))


def test_weights_that_were_cut_short_are_refused(tmp_path):
    file = save_backbone(tmp_path) / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot load this checkpoint"):
        dino.signature(str(tmp_path))


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("SEGCLI_CACHE", str(save_backbone(tmp_path) / "config.json/cache"))
    with pytest.raises(InputError, match="SEGCLI_CACHE"):
        dino.signature(str(tmp_path))


@pytest.mark.parametrize("side", [1, 300, 390, 701, 5000])
@pytest.mark.parametrize("cells", [1, 2])
def test_tiles_give_a_smooth_map_back_with_no_seams(side, cells):
    def places_of_cells(tile):
        start, stop, count = tile.across
        centres = start + (np.arange(cells * count) + 0.5) * (stop - start) / (cells * count)
        return centres[None, :, None]

    x = np.arange(side) + 0.5
    found = patches.interpolated(places_of_cells, (1, side), 8.0, np.array([0.5]), x).ravel()
    assert np.abs(found - x)[8:-8].max(initial=0) < 0.2 and np.abs(found - x).max() < 4.1

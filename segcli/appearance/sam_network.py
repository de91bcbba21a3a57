"""Segment Anything 2 (Ravi et al., 2024), through transformers."""

from typing import Any

import numpy as np
from PIL import Image

from segcli.appearance.pretrained import Family, as_batch, load_pretrained
from segcli.appearance.storage import checkpoint_version, through_disk_cache
from segcli.arrays import Floats, Picture
from segcli.imaging.view import View, cached
from segcli.prompts.boxes import Box
from segcli.prompts.prompt import Click

_SIDE = 1024
_SAM = Family("SAM 2", "sam", "Sam2Model", "sam2")


def load_network(checkpoint: str) -> Any:
    return load_pretrained(_SAM, checkpoint)


@cached
def embed(view: View, checkpoint: str) -> list[Floats]:
    """The encoder's feature maps."""
    return through_disk_cache(_encode, view.picture, checkpoint, checkpoint_version(checkpoint))


def _encode(picture: Picture, checkpoint: str, version: list[float]) -> list[Floats]:
    network = load_network(checkpoint)
    square = Image.fromarray(picture).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    batch = as_batch(np.asarray(square) / 255, network)
    return [level.half().cpu().numpy() for level in network.get_image_embeddings(batch)]


def decode(
    embedding: list[Floats],
    checkpoint: str,
    shape: tuple[int, ...],
    box: Box | None,
    clicks: list[Click],
    hint: Floats | None = None,
    several: bool = False,
) -> tuple[Floats, Floats]:
    """Logits, (masks, 256, 256) over the whole picture, and the IoU that SAM expects of each.

    `hint` is an earlier logit map to refine; `several` asks for three readings of the prompt.
    """
    import torch

    network = load_network(checkpoint)
    scale = _SIDE / np.array([shape[1], shape[0]])

    def batch(values: Any, dtype: Any = torch.float32) -> Any:
        return torch.tensor(np.array([[values]]), dtype=dtype, device=network.device)

    prompt = {}
    if box is not None:
        prompt["input_boxes"] = batch(np.array(box) * np.tile(scale, 2))
    if clicks:
        prompt["input_points"] = batch(np.array([click[:2] for click in clicks]) * scale)
        prompt["input_labels"] = batch([click.foreground for click in clicks], torch.int32)
    if hint is not None:
        prompt["input_masks"] = batch(hint)
    levels = [torch.from_numpy(level).to(network.device).float() for level in embedding]
    with torch.inference_mode():
        output = network(image_embeddings=levels, multimask_output=several, **prompt)
    return output.pred_masks[0, 0].cpu().numpy(), output.iou_scores[0, 0].cpu().numpy()

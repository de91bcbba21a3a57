"""Segment Anything 2 (Ravi et al., 2024), through transformers. PyTorch loads on first use."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from segcli.appearance.storage import checkpoint_version, is_downloaded, through_disk_cache
from segcli.arrays import Floats, Picture
from segcli.errors import InputError
from segcli.imaging.view import View, cached
from segcli.prompts.boxes import Box
from segcli.prompts.prompt import Click

_SIDE = 1024
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@cache
def load_network(checkpoint: str) -> Any:
    try:
        import torch
        import transformers
    except ImportError as error:
        raise InputError(
            'SAM needs the sam extra: run pip install ".[sam]" in the segcli checkout'
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        is_here = is_downloaded(checkpoint)
        network, report = transformers.Sam2Model.from_pretrained(
            checkpoint, output_loading_info=True, local_files_only=is_here
        )
        if report["missing_keys"]:
            raise ValueError("it is not a SAM 2 model")
    except Exception as error:  # the hub, its HTTP client and safetensors share no base class
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{checkpoint}: cannot load this checkpoint; check the name and the connection, "
            f"or pass a downloaded folder as --checkpoint ({cause})"
        ) from error
    return network.to("cuda" if torch.cuda.is_available() else "cpu").eval()


@cached
def embed(view: View, checkpoint: str) -> list[Floats]:
    """The encoder's feature maps."""
    return through_disk_cache(_encode, view.picture, checkpoint, checkpoint_version(checkpoint))


def _encode(picture: Picture, checkpoint: str, version: list[float]) -> list[Floats]:
    import torch

    network = load_network(checkpoint)
    square = Image.fromarray(picture).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    pixels = ((np.asarray(square) / 255 - _MEAN) / _DEVIATION).transpose(2, 0, 1)
    batch = torch.tensor(pixels[None], dtype=torch.float32, device=network.device)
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

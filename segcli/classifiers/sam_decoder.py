"""SAM 2's decoder: from a picture's embedding and a prompt to four masks."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import gelu, relu

from segcli.classifiers.layers import Layer, attention

Point = tuple[float, float, int]
"""It holds x and y as shares of the picture, and 0 for background, 1 for object or a corner."""
TOP_LEFT, BOTTOM_RIGHT = 2, 3

_HEADS, _NORM_FLOOR = 8, 1e-5


def decode(
    network: Layer, embedding: Sequence[Tensor], points: Sequence[Point], hint: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Four maps of logits with their expected IoUs: SAM's one answer, and three alternatives."""
    decoder, (fine, middle, coarse) = network["mask_decoder"], embedding
    answers = (decoder[name].tensor() for name in ("obj_score_token", "iou_token", "mask_tokens"))
    tokens = torch.cat([*answers, _prompt_tokens(network, points)])
    line = (torch.arange(len(coarse), device=coarse.device) + 0.5) / len(coarse)
    places = _fourier_features(network, torch.cartesian_prod(line, line).flip(1))
    cells = (coarse + _hint_map(network["prompt_encoder"], hint)).flatten(0, 1)
    tokens, cells = _two_way(decoder["transformer"], tokens, cells, places)

    maps = decoder["upscale_conv1"].doubled(cells.reshape(coarse.shape)) + middle
    maps = gelu(decoder["upscale_layer_norm"].normed(maps))
    maps = gelu(decoder["upscale_conv2"].doubled(maps) + fine)
    heads = zip(decoder["output_hypernetworks_mlps"], tokens[2:], strict=False)
    filters = torch.stack([head.perceptron(token, relu) for head, token in heads])
    ious = decoder["iou_prediction_head"].perceptron(tokens[1], relu).sigmoid()
    return torch.einsum("mc,yxc->myx", filters, maps), ious


def _fourier_features(network: Layer, places: Tensor) -> Tensor:
    """Encode (points, 2) places, which are shares of the picture."""
    frequencies = network["shared_image_embedding"].tensor("positional_embedding")
    phases = 2 * math.pi * ((2 * places - 1) @ frequencies)
    return torch.cat([phases.sin(), phases.cos()], dim=1)


def _prompt_tokens(network: Layer, points: Sequence[Point]) -> Tensor:
    """A blank token follows those of the points, and stands in for them if there are none."""
    blank = network["prompt_encoder.not_a_point_embed"].tensor()
    if not points:
        return blank.repeat(2, 1)
    kinds = network["prompt_encoder.point_embed"].tensor()[[kind for _, _, kind in points]]
    return torch.cat([kinds + _fourier_features(network, blank.new_tensor(points)[:, :2]), blank])


def _hint_map(encoder: Layer, hint: Tensor | None) -> Tensor:
    if hint is None:
        return encoder["no_mask_embed"].tensor()
    layers, maps = encoder["mask_embed"], hint[..., None]
    for step in "12":
        maps = gelu(layers[f"layer_norm{step}"].normed(layers[f"conv{step}"].convolved(maps, 2)))
    return layers["conv3"].linear(maps)


def _two_way(layers: Layer, prompt: Tensor, cells: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The two-way transformer, in which tokens and cells attend to each other in turn."""
    tokens = prompt
    for number, layer in enumerate(layers["layers"]):
        norms = [layer[f"layer_norm{step}"] for step in "1234"]
        own = tokens + prompt if number else tokens
        mixed = _attend(layer["self_attn"], own, own, tokens)
        tokens = norms[0].normed(tokens + mixed if number else mixed, _NORM_FLOOR)
        mixed = _attend(layer["cross_attn_token_to_image"], tokens + prompt, cells + places, cells)
        tokens = norms[1].normed(tokens + mixed, _NORM_FLOOR)
        tokens = norms[2].normed(tokens + layer["mlp"].perceptron(tokens, relu), _NORM_FLOOR)
        mixed = _attend(layer["cross_attn_image_to_token"], cells + places, tokens + prompt, tokens)
        cells = norms[3].normed(cells + mixed, _NORM_FLOOR)
    mixed = _attend(layers["final_attn_token_to_image"], tokens + prompt, cells + places, cells)
    return layers["layer_norm_final_attn"].normed(tokens + mixed, _NORM_FLOOR), cells


def _attend(layer: Layer, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    queries, keys = layer["q_proj"].linear(queries), layer["k_proj"].linear(keys)
    mixed = attention(queries[None], keys[None], layer["v_proj"].linear(values)[None], heads=_HEADS)
    return layer["o_proj"].linear(mixed[0])

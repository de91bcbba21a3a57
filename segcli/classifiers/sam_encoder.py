"""SAM 2's picture encoder: Hiera (Ryali et al., 2023), and a pyramid over its four stages."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from msgspec import Struct
from torch import Tensor
from torch.nn import functional

from segcli.classifiers.layers import Layer, attention

_STRIP = 2048
"""This many cells go through a block together, so that they stay in the processor's cache."""


class Block(NamedTuple):
    heads: int
    window: int | None
    """The side of the squares that attention stays within."""


class Layout(Struct):
    """What differs between the sizes of SAM 2, by the names in a checkpoint's config."""

    blocks_per_stage: list[int]
    num_attention_heads_per_stage: list[int]
    window_size_per_stage: list[int]
    global_attention_blocks: list[int]

    def stages(self) -> Iterator[dict[int, Block]]:
        """A stage's first block halves the map, within the windows of the stage before."""
        for stage, heads in enumerate(self.num_attention_heads_per_stage):
            first, blocks = sum(self.blocks_per_stage[:stage]), {}
            for number in range(first, first + self.blocks_per_stage[stage]):
                window = self.window_size_per_stage[max(stage - (number == first), 0)]
                is_global = number in self.global_attention_blocks
                blocks[number] = Block(heads, None if is_global else window)
            yield blocks


def encode(network: Layer, layout: Layout, colours: Tensor) -> list[Tensor]:
    """Encode a standardised square as maps of a quarter, an eighth and a sixteenth of its side."""
    trunk, maps = network["vision_encoder.backbone"], []
    cells = trunk["patch_embed.projection"].convolved(colours, stride=4, padding=3)
    cells = cells + _positions(trunk, len(cells))
    for blocks in layout.stages():
        for number, block in blocks.items():
            layer, step = trunk[f"blocks.{number}"], block.window or len(cells)
            strips = cells.split(step * max(_STRIP // (step * len(cells)), 1))
            cells = torch.cat([_through(layer, block.heads, step, strip) for strip in strips])
        maps.append(cells)
    fine, middle, coarse, coarsest = maps
    of_coarsest, of_coarse, of_middle, of_fine = network["vision_encoder.neck.convs"]
    from_above = of_coarsest.linear(coarsest).repeat_interleave(2, 0).repeat_interleave(2, 1)
    return [
        network["mask_decoder.conv_s0"].after(of_fine).linear(fine),
        network["mask_decoder.conv_s1"].after(of_middle).linear(middle),
        of_coarse.linear(coarse) + from_above + network.tensor("no_memory_embedding"),
    ]


def _positions(trunk: Layer, side: int) -> Tensor:
    """A smooth pattern over the whole square, and one that repeats in each window."""
    smooth = functional.interpolate(trunk.tensor("pos_embed"), (side, side), mode="bicubic")
    repeating = trunk.tensor("pos_embed_window")
    return (smooth + repeating.tile([side // repeating.shape[-1]] * 2))[0].permute(1, 2, 0)


def _through(block: Layer, heads: int, window: int, cells: Tensor) -> Tensor:
    normed, widen = block["layer_norm1"].normed(cells), block["proj"]
    queries, keys, values = block["attn.qkv"].linear(_squares(normed, window)).chunk(3, dim=-1)
    if widen:
        cells, queries = _halved(widen.linear(normed)), _halved(queries)
    tokens = [each.flatten(0, 1).flatten(1, 2) for each in (queries, keys, values)]
    mixed = attention(*tokens, heads=heads).reshape(queries.shape)
    mixed = mixed.transpose(1, 2).flatten(2, 3).flatten(0, 1)[: len(cells), : cells.shape[1]]
    cells = cells + block["attn.proj"].linear(mixed)
    return cells + block["mlp"].perceptron(block["layer_norm2"].normed(cells), functional.gelu)


def _squares(cells: Tensor, side: int) -> Tensor:
    """Cut a map into (down, across, side, side, channels) squares, with zeros beyond its edges."""
    filled = functional.pad(cells, (0, 0, 0, -cells.shape[1] % side, 0, -len(cells) % side))
    return filled.unflatten(1, (-1, side)).unflatten(0, (-1, side)).transpose(1, 2).contiguous()


def _halved(cells: Tensor) -> Tensor:
    """The greatest of each four, in (..., rows, columns, channels)."""
    rows = torch.maximum(cells[..., ::2, :, :], cells[..., 1::2, :, :])
    return torch.maximum(rows[..., ::2, :], rows[..., 1::2, :])

"""The deep classifiers' networks. This file imports PyTorch, so import it only to run one.

Saved models name their arrays and rely on their layout: another layout needs another class.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.plan.prepared import CHANNELS

_WIDTHS, _PROJECTED = (32, 48, 64), 64
_STACK_WIDTHS = (32, 64, 96)


class Network(nn.Module):  # type: ignore[misc]
    """What both networks share. `scales` is 1 for colours, and else the number of bands."""

    def __init__(self, scales: int) -> None:
        super().__init__()
        self.register_buffer("colour_mean", torch.zeros(scales))
        self.register_buffer("colour_spread", torch.ones(scales))

    def standardised(self, colours: Tensor) -> Tensor:
        return (colours - self.colour_mean) / self.colour_spread

    def in_training(self, *inputs: Tensor) -> Tensor:
        """The logits of a batch of crops."""
        return self(*inputs)

    def arrays(self) -> dict[str, Floats]:
        return {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}

    def load(self, arrays: Mapping[str, Floats]) -> None:
        self.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})

    def restore(self, arrays: Mapping[str, Floats], device: Any) -> None:
        """Load a saved model's arrays, and get ready to run."""
        try:
            self.load(arrays)
        except RuntimeError as error:
            raise InputError(
                "the model is damaged: its look's layers do not fit together"
            ) from error
        self.to(device).eval().requires_grad_(False)

    def tensor(self, values: Floats) -> Tensor:
        """Copy an array to the network's device."""
        return torch.from_numpy(values.copy()).to(self.colour_mean.device, torch.float32)

    def logits(self, *inputs: Floats) -> Floats:
        """Run the network on the arrays of one picture."""
        found: Floats = self(*(self.tensor(each[None]) for each in inputs)).cpu().numpy()
        return found.squeeze(0)


class UNet(Network):
    """A U-Net (Ronneberger et al., 2015) whose coarsest level also takes DINOv2's features.

    Its finest level has half the picture's resolution, and gives each cell four pixels' logits.
    That takes half the time of a level at full resolution, and still draws lines of one pixel.
    """

    def __init__(self, channels: int, classes: int, bands: int = 0) -> None:
        super().__init__(bands or 1)
        first, last = _WIDTHS[0], _WIDTHS[-1]
        self.register_buffer("feature_mean", torch.zeros(channels))
        self.register_buffer("feature_spread", torch.ones(channels))
        self.projection = nn.Linear(channels, _PROJECTED + classes)
        self.down = nn.ModuleList(
            nn.Sequential(
                _layer(inputs, width, 4 if width == first else 3, 2), _layer(width, width)
            )
            for inputs, width in pairwise((bands or CHANNELS, *_WIDTHS))
        )
        self.heard = nn.Sequential(nn.BatchNorm2d(_PROJECTED), nn.ReLU())
        self.joined = _layer(last + _PROJECTED, last)
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(_WIDTHS[::-1]))
        self.up = nn.ModuleList(_layer(width, width) for width in _WIDTHS[-2::-1])
        self.coarse, self.fine = nn.Conv2d(last, classes, 1), nn.Conv2d(first, 4 * classes, 1)
        self.to(memory_format=torch.channels_last)  # This is much the quickest on a CPU.

    def project(self, features: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        """Reduce DINOv2's channels, which are the last axis. `kept` is a mask for dropout."""
        return self.projection((features - self.feature_mean) * (kept / self.feature_spread))

    def forward(self, colours: Tensor, projected: Tensor) -> Tensor:
        """(batch, classes, height, width) logits. Both inputs have their channels last, and
        `projected` has a cell for each 8 × 8 pixels."""
        values = self.standardised(colours).permute(0, 3, 1, 2)
        projected, skipped = projected.permute(0, 3, 1, 2), []
        for level in self.down:
            skipped.append(values := level(values))
        values = self.joined(torch.cat([values, self.heard(projected[:, :_PROJECTED])], 1))
        coarse = self.coarse(values) + projected[:, _PROJECTED:]
        for narrow, level, skip in zip(self.narrow, self.up, skipped[-2::-1], strict=True):
            values = level(_enlarged(narrow(values), 2) + skip)
        return functional.pixel_shuffle(self.fine(values), 2) + _enlarged(coarse, 8)

    def in_training(self, colours: Tensor, features: Tensor, kept: Tensor) -> Tensor:
        return self(colours, self.project(features, kept))


class StackUNet(Network):
    """The same in three dimensions, with no backbone. Its first `flat_levels` pool no slices."""

    def __init__(self, channels: int, classes: int, flat_levels: int) -> None:
        super().__init__(channels)
        self._strides = [(1 if n < flat_levels else 2, 2, 2) for n in range(len(_STACK_WIDTHS))]
        self.down, self.up, self.narrow = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for level, (inputs, width) in enumerate(pairwise((channels, *_STACK_WIDTHS))):
            size, stride = (1 if level + 1 < flat_levels else 3, 3, 3), self._strides[level]
            # The first kernel is even where it strides, so that a cell lies amid its voxels.
            first = (
                [n + step - 1 for n, step in zip(size, stride, strict=True)] if not level else size
            )
            self.down.append(
                nn.Sequential(_block(inputs, width, first, stride), _block(width, width, size))
            )
            if level + 1 < len(_STACK_WIDTHS):
                self.narrow.append(nn.Conv3d(_STACK_WIDTHS[level + 1], width, 1))
                self.up.append(_block(width, width, size))
        finest, stride = _STACK_WIDTHS[0], self._strides[0]
        self.coarse = nn.Conv3d(finest, classes, 1)
        self.fine = nn.ConvTranspose3d(finest, classes, stride, stride)

    def forward(self, colours: Tensor) -> Tensor:
        """(batch, classes, slices, height, width) logits, for colours with their channels last."""
        values, skipped = self.standardised(colours).movedim(-1, 1).contiguous(), []
        for level in self.down:
            skipped.append(values := level(values))
        for n in reversed(range(len(self.up))):
            values = self.up[n](
                _deepened(self.narrow[n](values), self._strides[n + 1]) + skipped[n]
            )
        return self.fine(values) + _deepened(self.coarse(values), self._strides[0])


def _block(
    inputs: int, outputs: int, size: Sequence[int], stride: Sequence[int] = (1, 1, 1)
) -> nn.Module:
    padding = [(each - 1) // 2 for each in size]
    convolution = nn.Conv3d(inputs, outputs, size, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


def _deepened(values: Tensor, factors: Sequence[int]) -> Tensor:
    return functional.interpolate(values, scale_factor=tuple(map(float, factors)), mode="trilinear")


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(values: Tensor, factor: int) -> Tensor:
    return functional.interpolate(values, scale_factor=factor, mode="bilinear")

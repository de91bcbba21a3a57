"""The deep classifier's network. This file imports PyTorch, so import it only to run it.

Saved models name its arrays and rely on its layout: another layout needs another class.
"""

from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from segcli.arrays import Floats
from segcli.plan.prepared import CHANNELS

_WIDTHS, _PROJECTED = (32, 48, 64), 64


class UNet(nn.Module):  # type: ignore[misc]
    """A U-Net (Ronneberger et al., 2015) whose coarsest level also takes DINOv2's features.

    Its finest level has half the picture's resolution, and gives each cell four pixels' logits.
    That takes half the time of a level at full resolution, and still draws lines of one pixel.
    """

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        first, last = _WIDTHS[0], _WIDTHS[-1]
        for name, size in {"colour": 1, "feature": channels}.items():
            self.register_buffer(f"{name}_mean", torch.zeros(size))
            self.register_buffer(f"{name}_spread", torch.ones(size))
        self.projection = nn.Linear(channels, _PROJECTED + classes)
        self.down = nn.ModuleList(
            nn.Sequential(
                _layer(inputs, width, 4 if width == first else 3, 2), _layer(width, width)
            )
            for inputs, width in pairwise((CHANNELS, *_WIDTHS))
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
        values = ((colours - self.colour_mean) / self.colour_spread).permute(0, 3, 1, 2)
        projected, skipped = projected.permute(0, 3, 1, 2), []
        for level in self.down:
            skipped.append(values := level(values))
        values = self.joined(torch.cat([values, self.heard(projected[:, :_PROJECTED])], 1))
        coarse = self.coarse(values) + projected[:, _PROJECTED:]
        for narrow, level, skip in zip(self.narrow, self.up, skipped[-2::-1], strict=True):
            values = level(_enlarged(narrow(values), 2) + skip)
        return functional.pixel_shuffle(self.fine(values), 2) + _enlarged(coarse, 8)

    def arrays(self) -> dict[str, Floats]:
        return {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}

    def load(self, arrays: Mapping[str, Floats]) -> None:
        self.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})

    def tensor(self, values: Floats) -> Tensor:
        """Copy an array to the network's device."""
        return torch.from_numpy(values.copy()).to(self.colour_mean.device, torch.float32)

    def logits(self, colours: Floats, projected: Floats) -> Floats:
        """Run the network on the arrays of one picture."""
        found: Floats = self(self.tensor(colours[None]), self.tensor(projected[None])).cpu().numpy()
        return found.squeeze(0)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(values: Tensor, factor: int) -> Tensor:
    return functional.interpolate(values, scale_factor=factor, mode="bilinear")

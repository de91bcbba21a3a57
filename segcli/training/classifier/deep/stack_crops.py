"""Drawing a step's batch from stacks: small boxes, turned, zoomed, bent and relit."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from segcli.arrays import VOID, Floats, Generator
from segcli.classifiers.deep_stack import cell_of
from segcli.imaging.sampling import draw_pixels
from segcli.plan.plan import Plan
from segcli.training.classifier.deep.copies import Copy
from segcli.training.classifier.pixels import relit

_CROPS, _CENTRES = 2, 2000
_SHAPES = ((32, 32, 32), (16, 48, 48), (8, 64, 64), (6, 64, 64))
"""A box's sides, by the number of levels that keep all the slices."""
_WILD, _TILT, _ZOOM, _BEND, _LIGHT, _NOISE = 0.8, 0.25, 0.15, 1.5, 0.4, 0.02


class StackCropper:
    def __init__(
        self, copies: Sequence[Copy], rarity: Floats, plan: Plan, rng: Generator, flat_levels: int
    ) -> None:
        self._copies = [each for each in copies if (each.classes != VOID).any()]
        self._centres = [draw_pixels(each.classes, rarity, _CENTRES, rng) for each in self._copies]
        self._plan, self._sides = plan, np.array(_SHAPES[flat_levels])
        # Thick slices, and labels on single ones, cannot be tilted.
        is_full = all((each.classes != VOID).any(axis=(1, 2)).all() for each in self._copies)
        self._can_tilt = is_full and len({*cell_of(flat_levels)}) == 1
        self._offsets = np.moveaxis(np.indices(_SHAPES[flat_levels]), 0, -1) + 0.5 - self._sides / 2

    def batch(self, rng: Generator) -> tuple[Tensor, ...]:
        """The colours, with their channels last, and the classes."""
        crops = [self._crop(index, rng) for index in rng.integers(len(self._copies), size=_CROPS)]
        return tuple(map(torch.stack, zip(*crops, strict=True)))

    def _crop(self, index: int, rng: Generator) -> tuple[Tensor, Tensor]:
        copy, sides = self._copies[index], self._sides
        shape = np.array(copy.classes.shape)
        labelled = np.transpose(self._centres[index])[rng.integers(_CENTRES)]
        margin = np.minimum(shape // 2, 3 * sides // 8)  # Little may be off the stack.
        centre = (labelled + rng.integers(-(sides // 4), sides // 4 + 1)).clip(
            margin, shape - margin
        )
        places = centre + self._warped(rng)
        first = places.min(axis=(0, 1, 2)).clip(1, shape).astype(int) - 1
        last = places.max(axis=(0, 1, 2)).clip(0).astype(int) + 2
        part = tuple(map(slice, first, last))
        values = torch.from_numpy(copy.colours[part]).float().permute(3, 0, 1, 2)[None]
        grid = torch.from_numpy(2 * (places - first) / values.shape[2:] - 1).float().flip(-1)[None]
        colours = functional.grid_sample(values, grid, "bilinear", "border", False)[0].numpy()
        colours = relit(colours, _LIGHT, rng, self._plan)
        colours += np.float32(_NOISE * rng.random()) * rng.standard_normal(sides, np.float32)
        nearest = np.floor(places).astype(int)
        inside = nearest.clip(0, shape - 1)
        classes = np.where(
            (inside == nearest).all(axis=-1),
            copy.classes[*np.moveaxis(inside, -1, 0)],
            np.uint8(VOID),
        )
        return torch.from_numpy(colours).permute(1, 2, 3, 0), torch.from_numpy(classes)

    def _warped(self, rng: Generator) -> Floats:
        """Where each voxel of the box lies from its centre. A framed stack keeps its pose."""
        is_wild, free = rng.random() < _WILD, np.array([self._can_tilt, True, True])
        angles = rng.uniform(-_TILT, _TILT, 3) * is_wild * (1, self._can_tilt, self._can_tilt)
        turn = Rotation.from_rotvec(angles).as_matrix() * np.exp(
            rng.uniform(-_ZOOM, _ZOOM, 3) * is_wild * free
        )
        if not self._plan.frame:
            quarter = Rotation.from_rotvec([rng.integers(4) * np.pi / 2, 0, 0]).as_matrix()
            turn = quarter @ turn * rng.choice([-1, 1], 3)
        knots = torch.from_numpy(rng.normal(0, _BEND, (1, 3, 4, 4, 4)))
        bend = functional.interpolate(
            knots, [*map(int, self._sides)], mode="trilinear", align_corners=True
        )
        return np.asarray(
            self._offsets @ turn.T + bend[0].permute(1, 2, 3, 0).numpy() * is_wild * free
        )

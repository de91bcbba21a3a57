"""The regions that could be objects, and the cues that say how much each looks like one.

Fragments are joined from the highest saddle down, and every region on the way is a candidate.
Saved models rely on what these cues compute, so better ones must make a new decoder.
"""

from dataclasses import dataclass
from itertools import chain, combinations_with_replacement
from typing import Self

import numpy as np

from segcli.arrays import Floats, Ints
from segcli.decoders.objects.fragments import Fragments
from segcli.inference.tree_cut import Hierarchy

REGION_CUES = {
    "peak": 1.3,
    "evidence": 0.3,
    "object": 0.25,
    "speck": 0.5,
    "small": 0.08,
    "large": 0.05,
    "fuzzy": 0.2,
    "ragged": 0.4,
    "cut_off": 0.03,
}
JOIN_CUES = {
    "saddle": 1.0,
    "seam": 0.5,
    "neck": 0.3,
    "contact": 0.2,
    "dip": 0.5,
    "join": 0.25,
    "mixed": 1.0,
}
"""The weights to start from. Each cue has a sign of its own, so that its weight is positive."""
_UNIT_BALLS = {2: 4 * np.pi, 3: 4 / 3 * np.pi * 5**1.5}
"""The size of a disc and of a ball whose variance along each axis is 1."""


@dataclass(frozen=True, eq=False)
class Candidates:
    hierarchy: Hierarchy
    cues: Floats
    """(candidates, cues), for the regions' cues and then the joins'."""
    classes: Ints
    agreement: Floats
    """The share of the votes that each candidate's class has."""

    @classmethod
    def of(cls, fragments: Fragments, usual_area: float) -> Self:
        hierarchy, used = Hierarchy.by_single_linkage(fragments.count, fragments.seams.pairs)
        regions = _Regions(fragments, hierarchy)
        by_name = regions.cues(usual_area) | regions.join_cues(np.array(used, int))
        cues = np.column_stack([by_name[name] for name in REGION_CUES | JOIN_CUES])
        votes = regions.votes
        return cls(hierarchy, cues, 1 + votes.argmax(axis=1), votes.max(axis=1) / votes.sum(axis=1))


class _Regions:
    """Measures of every candidate. Each is made of sums, which a join simply adds up."""

    def __init__(self, fragments: Fragments, hierarchy: Hierarchy) -> None:
        self._hierarchy, self._seams = hierarchy, fragments.seams
        shape, inside = fragments.shape, fragments.is_likely
        places, self._axes = np.unravel_index(fragments.pixels, shape), len(shape)
        at_edge = np.any(
            [(e == 0) | (e == side - 1) for e, side in zip(places, shape, strict=True)], 0
        )
        products = (a * b for a, b in combinations_with_replacement(places, 2))
        terms = chain([1], places, products, [at_edge, fragments.chances])
        sums = [*(fragments.sums(inside * e) for e in terms), fragments.sums(fragments.chances)]
        area, *self._moments, self._edge, self._inner, self._mass = self._totals(sums).T
        self.area = np.maximum(area, 1)

        peaks = np.zeros(fragments.count, np.float32)
        np.maximum.at(peaks, fragments.numbers, fragments.heights)
        (self.peak,) = self._totals([peaks], np.maximum).T

        classes = range(1, int(fragments.classes.max(initial=1)) + 1)
        votes = [fragments.sums(fragments.votes * (fragments.classes == e)) for e in classes]
        self.votes = self._totals(votes) + 1e-9

    def cues(self, usual_area: float) -> dict[str, Floats]:
        size = np.log(self.area / usual_area)
        return {
            "peak": self.peak,
            "evidence": np.sqrt(self._inner / usual_area),
            "object": -np.ones(len(size)),
            "speck": -np.sqrt(usual_area / self.area / 25),
            "small": size.clip(max=0) / 3,
            "large": -size.clip(0) / 2,
            "fuzzy": -3 * np.minimum((self._mass - self._inner) / self.area, 1),
            "ragged": -3 * np.log(np.maximum(self._ellipse() / self.area, 1)),
            "cut_off": -np.sign(self._edge),
        }

    def join_cues(self, used: Ints) -> dict[str, Floats]:
        """Each is a sum over the joins within a candidate. `used` indexes each join's seam."""
        _, saddle, height, contact, length = (each[used] for each in self._seams)
        pairs, joined = self._hierarchy.pairs, np.s_[self._hierarchy.leaves :]
        winning = self.votes.max(axis=1)
        outvoted = winning[pairs].sum(axis=0) - winning[joined]
        own = {
            "saddle": 2 * saddle.clip(0),
            "seam": 2 * height.clip(0),
            "neck": np.minimum(
                length / self.area[pairs].min(axis=0) ** (1 - 1 / self._axes) / 2, 1
            ),
            "contact": -2 * contact,
            "dip": -3 * (self.peak[pairs].min(axis=0) - saddle).clip(0),
            "join": -np.ones(len(used)),
            "mixed": -4 * outvoted / self.votes[joined].sum(axis=1),
        }
        rows = np.pad(np.column_stack([*own.values()]), ((self._hierarchy.leaves, 0), (0, 0)))
        return dict(zip(own, self._hierarchy.totals(rows).T, strict=True))

    def _ellipse(self) -> Floats:
        """The size of the ellipsoid with the same moments, which only a blob nearly fills."""
        axes, moments = self._axes, [each / self.area for each in self._moments]
        # A pixel is a square, whose own variance is a twelfth.
        spread = np.tile(np.eye(axes) / 12, (len(self.area), 1, 1))
        for (a, b), product in zip(
            combinations_with_replacement(range(axes), 2), moments[axes:], strict=True
        ):
            spread[:, a, b] = spread[:, b, a] = spread[:, a, b] + product - moments[a] * moments[b]
        return np.asarray(_UNIT_BALLS[axes] * np.sqrt(np.linalg.det(spread).clip(0)))

    def _totals(self, columns: list[Floats], combine: np.ufunc = np.add) -> Floats:
        rows = np.pad(np.column_stack(columns), ((0, len(self._hierarchy.children)), (0, 0)))
        return self._hierarchy.totals(rows, combine)

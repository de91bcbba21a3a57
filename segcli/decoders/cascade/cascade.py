"""The cascade as a decoder, and the cues that its stages may weigh."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Floats, Generator
from segcli.cues.registry import EDGE_CUES, UNARY_CUES
from segcli.decoders.cascade.confidence import calibration, label_confidence
from segcli.decoders.cascade.problem import CutProblem
from segcli.decoders.cascade.region import Region
from segcli.decoders.decoder import LOOK, Calibration, Decoder, Query, check_cues
from segcli.decoders.segmentation import Segmentation
from segcli.errors import InputError
from segcli.learning.problem import Problem
from segcli.metrics.losses import Loss
from segcli.metrics.truth import Truth


class Cascade(Decoder):
    """Each stage is one graph cut, whose cues may use the mask of the stage before."""

    @classmethod
    def untrained(cls, classes: int) -> tuple[Self, list[Floats]]:
        raise InputError("the decoder cascade needs a prompt; to do without, use potts")

    def check(self, classes: int | None) -> None:
        if self.stages[0].band is not None:
            raise InputError("its first stage has a band, but no earlier cut for it to follow")
        for stage in self.stages:
            check_cues(stage.unaries, UNARY_CUES)
            check_cues(stage.edges, EDGE_CUES)

    def decode(
        self, query: Query, weights: Sequence[Floats], temperatures: Sequence[float]
    ) -> Segmentation:
        if not (query.marks == UNKNOWN).any():
            return Segmentation.of_mask(query.marks == FOREGROUND, empty=int(not query.marks.any()))
        region, first = Region.of(self, query), self.first_decisive
        cuts = region.cuts(weights)
        mask = region.whole_mask(cuts[-1])
        return Segmentation.of_mask(
            mask,
            find_confidence=partial(
                label_confidence, mask, region.placement, cuts[first:], temperatures[first:]
            ),
            undecided=int(np.count_nonzero(cuts[-1].labels == 0.5)),
            empty=int(not mask.any()),
        )

    def problems(
        self,
        query: Query,
        truth: Truth,
        weights: Sequence[Floats],
        loss: Loss,
        most: int,
        rng: Generator,
    ) -> list[Problem]:
        return [CutProblem.of(Region.of(self, query), weights[:-1], truth, loss)]

    def calibration(
        self, query: Query, truth: Truth, weights: Sequence[Floats], rng: Generator
    ) -> Calibration:
        region = Region.of(self, query)
        cuts = region.cuts(weights)[self.first_decisive :]
        return calibration(cuts, truth, region.placement.window)

    def with_cues(self, names: Sequence[str]) -> Self:
        """Every stage weighs these cues too."""
        known = UNARY_CUES | EDGE_CUES
        for name in set(names) - known.keys():
            raise InputError(f"there is no cue {name!r}; the cues are {', '.join(sorted(known))}")

        def more(own: tuple[str, ...], sort: Collection[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys([*own, *(name for name in names if name in sort)]))

        stages = (
            replace(each, unaries=more(each.unaries, UNARY_CUES), edges=more(each.edges, EDGE_CUES))
            for each in self.stages
        )
        return replace(self, stages=tuple(stages))

    def with_pixel_classifier(self) -> Self:
        return replace(self.with_cues([LOOK]), classifier=LOOK)

    def without_pixel_classifier(self) -> Self:
        kept = (replace(s, unaries=tuple(c for c in s.unaries if c != LOOK)) for s in self.stages)
        return replace(self, stages=tuple(kept), classifier=None)

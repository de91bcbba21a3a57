"""One picture, open for any number of prompts. Every cut, in training too, starts here."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, ClassMap, Labels, Window
from segcli.errors import InputError
from segcli.imaging.morphology import bounds, nested
from segcli.imaging.pictures import as_view
from segcli.imaging.view import View
from segcli.model.cascade import Cascade
from segcli.model.confidence import confidence_map
from segcli.model.labelling import label_picture
from segcli.model.region import Placement, Region
from segcli.model.segmentation import Part, Segmentation, union
from segcli.prompts.checks import checked_prompt
from segcli.prompts.kinds import NONE, main_hint
from segcli.prompts.objects import BoxPrompts
from segcli.prompts.prompt import Prompt

if TYPE_CHECKING:
    from segcli.model.segmenter import Segmenter


class Session:
    """Keeps what depends on the picture alone: its embedding, smaller copies and colour spaces."""

    def __init__(self, model: "Segmenter", picture: Any) -> None:
        self.model, self.view = model, as_view(picture)
        self._last_crop: tuple[Window, View] | None = None

    def segment(self, prompt: Prompt | None = None) -> Segmentation:
        """Cut at the posterior's mean. Several boxes give the union of their objects."""
        prompt = checked_prompt(prompt, shape := self.view.shape)
        if len(prompt.boxes) < 2:
            return next(self._parts(prompt)).found
        # The cuts of a thousand objects would fill the memory, so a confidence map repeats them.
        return replace(
            union(self._parts(prompt), shape),
            find_confidence=lambda: union(self._parts(prompt), shape, confidence=True).confidence(),
        )

    def sample(self, prompt: Prompt | None, rng: Generator) -> Bools | ClassMap:
        """The mask, or the map of classes, for weights that are drawn from the posterior."""
        if not hasattr(rng, "gamma"):
            raise InputError(f"rng must be a NumPy generator, such as default_rng(0), not {rng!r}")
        return union(self.objects(prompt, rng), self.view.shape).written

    def objects(self, prompt: Prompt | None, rng: Generator | None = None) -> Iterator[Part]:
        """One for each box, or just one."""
        return self._parts(checked_prompt(prompt, self.view.shape), rng)

    def region(self, prompt: Prompt, marks: Labels) -> Region:
        """For one object, whose `marks` must leave something open."""
        cascade = self.model.fit_for(prompt.kind).cascade
        return self._region(cascade, prompt, marks, self._whole, lambda: prompt)

    @property
    def _whole(self) -> Window:
        return np.s_[0 : self.view.shape[0], 0 : self.view.shape[1]]

    def _parts(self, prompt: Prompt, rng: Generator | None = None) -> Iterator[Part]:
        if len(prompt.boxes) < 2:
            yield Part(self._whole, prompt, self._cut(prompt, self._whole, lambda: prompt, rng))
            return
        boxes = BoxPrompts(prompt)
        for index in range(len(boxes)):
            window, own = boxes.nearby(index, self.view.shape)
            yield Part(window, own, self._cut(own, window, partial(boxes.__getitem__, index), rng))

    def _region(
        self,
        cascade: Cascade,
        prompt: Prompt,
        marks: Labels,
        part: Window,
        whole: Callable[[], Prompt],
    ) -> Region:
        window = bounds(marks == UNKNOWN, cascade.settings.margin)
        placement = Placement(marks, window, cascade.settings.marked_islands_only)
        seen, logits = nested(part, window), None
        if cascade.appearance:
            own = whole()
            logits = self.model.appearances[cascade.appearance].logits(
                self.view, own, own.marks(self.view.shape)
            )[seen]
        return Region(
            cascade, placement, self._crop(seen), logits, main_hint(prompt.hints) == "box"
        )

    def _cut(
        self, prompt: Prompt, part: Window, whole: Callable[[], Prompt], rng: Generator | None
    ) -> Segmentation:
        fit = self.model.fit_for(prompt.kind)
        if prompt.kind == NONE:
            return label_picture(self.view, self.model.look, fit, fit.weights(rng)[0])
        marks = prompt.marks(self.view.picture[part].shape)
        if not (marks == UNKNOWN).any():
            return Segmentation(marks == FOREGROUND, empty=int(not marks.any()))
        region, weights = self._region(fit.cascade, prompt, marks, part, whole), fit.weights(rng)
        cuts, first = region.cuts(weights), fit.cascade.first_decisive
        mask = region.whole_mask(cuts[-1])
        return Segmentation(
            mask,
            partial(confidence_map, mask, region.placement, cuts[first:], fit.temperatures[first:]),
            undecided=int(np.count_nonzero(cuts[-1].labels == 0.5)),
            empty=int(not mask.any()),
        )

    def _crop(self, window: Window) -> View:
        """Strokes seldom move the window, so the last one is kept, with all in its cache."""
        last = self._last_crop
        if last is None or last[0] != window:
            last = self._last_crop = window, View(self.view.picture[window])
        return last[1]

"""One picture, open for any number of prompts. Every cut, in training too, starts here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Bytes, ClassMap, Window
from segcli.errors import InputError
from segcli.imaging.morphology import bounds, nested, whole
from segcli.imaging.pictures import as_view
from segcli.imaging.view import View
from segcli.model.cascade import Cascade, Fit
from segcli.model.confidence import confidence_map
from segcli.model.labelling import label_picture
from segcli.model.region import Placement, Region
from segcli.model.segmentation import Part, Segmentation, union
from segcli.model.validity import with_background_colours, within
from segcli.prompts.checks import checked_prompt
from segcli.prompts.kinds import NONE, main_hint
from segcli.prompts.objects import ObjectPrompts
from segcli.prompts.prompt import Prompt

if TYPE_CHECKING:
    from segcli.model.model import Model


class Session:
    """Keeps what depends on the picture alone: its embedding, smaller copies and colour spaces."""

    def __init__(self, model: "Model", picture: Any) -> None:
        self.model, self.view = model, as_view(picture)
        self._last_crop: tuple[Window, View] | None = None

    def segment(self, prompt: Prompt | None = None) -> Segmentation:
        """Cut at the posterior's mean. Several boxes give the union of their objects."""
        prompt = checked_prompt(prompt, shape := self.view.shape)
        if len(prompt.boxes) < 2:
            return self._part(ObjectPrompts(prompt), 0).found
        # The cuts of a thousand objects would fill the memory, so a confidence map repeats them.
        return replace(
            union(self.objects(prompt), shape),
            find_confidence=lambda: union(
                self.objects(prompt), shape, confidence=True
            ).confidence(),
        )

    def sample(self, prompt: Prompt | None, rng: Generator) -> Bools | ClassMap:
        """The mask, or the map of classes, for weights that are drawn from the posterior."""
        if not hasattr(rng, "gamma"):
            raise InputError(f"rng must be a NumPy generator, such as default_rng(0), not {rng!r}")
        return union(self.objects(prompt, rng), self.view.shape).written

    def objects(self, prompt: Prompt | None, rng: Generator | None = None) -> Iterator[Part]:
        """One for each box, or just one."""
        prompts = ObjectPrompts(checked_prompt(prompt, self.view.shape))
        for index in range(len(prompts)):
            yield self._part(prompts, index, rng)

    def region(self, prompt: Prompt, marks: Bytes, cascade: Cascade | None = None) -> Region:
        """For one object, whose `marks` must leave something open."""
        cascade = cascade or self.model.fit_for(prompt.kind).cascade
        return self._region(cascade, prompt, marks, whole(marks.shape))

    def _part(self, prompts: ObjectPrompts, index: int, rng: Generator | None = None) -> Part:
        part, valid = self._cut_part(prompts, index, rng), self.view.valid
        return (
            part if valid is None else part._replace(found=within(part.found, valid[part.window]))
        )

    def _cut_part(self, prompts: ObjectPrompts, index: int, rng: Generator | None) -> Part:
        window, prompt = prompts.nearby(index, self.view.shape)
        fit = self.model.fit_for(prompt.kind)
        if prompt.kind == NONE:
            found = label_picture(self.view, self.model.look, fit, fit.weights(rng)[0])
            return Part(window, prompt, found)
        marks = prompt.marks(self.view.picture[window].shape)
        if not (marks == UNKNOWN).any():
            return Part(
                window, prompt, Segmentation(marks == FOREGROUND, empty=int(not marks.any()))
            )
        fit = fit.for_marks(marks)
        # Only an appearance model needs the prompt for the whole picture, which costs a copy.
        asked = prompts[index] if fit.cascade.appearance else prompt
        region = self._region(fit.cascade, asked, marks, window)
        return Part(window, prompt, _cut(region, fit, rng))

    def _region(self, cascade: Cascade, prompt: Prompt, marks: Bytes, part: Window) -> Region:
        """`marks` cover this `part` of the picture."""
        window = bounds(marks == UNKNOWN, cascade.settings.margin)
        placement = Placement(marks, window, cascade.settings.marked_islands_only)
        seen, is_box = nested(part, window), main_hint(prompt.hints) == "box"
        name = cascade.appearance
        logits = self.model.appearances[name].logits(self.view, prompt, seen) if name else None
        return Region(cascade, placement, self._crop(seen, marks[window]), logits, is_box)

    def _crop(self, window: Window, marks: Bytes) -> View:
        """Strokes seldom move the window, so the last one is kept, with all in its cache."""
        valid = self.view.valid
        if valid is not None and not valid[window].all():  # its colours depend on the marks
            return View(with_background_colours(self.view.picture[window], valid[window], marks))
        last = self._last_crop
        if last is None or last[0] != window:
            last = self._last_crop = window, View(self.view.picture[window])
        return last[1]


def _cut(region: Region, fit: Fit, rng: Generator | None) -> Segmentation:
    cuts, first = region.cuts(fit.weights(rng)), fit.cascade.first_decisive
    mask = region.whole_mask(cuts[-1])
    return Segmentation(
        mask,
        partial(confidence_map, mask, region.placement, cuts[first:], fit.temperatures[first:]),
        undecided=int(np.count_nonzero(cuts[-1].labels == 0.5)),
        empty=int(not mask.any()),
    )

"""A picture with all that is known of it, at one size: edits in, a mask out."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Labels
from segcli.imaging.resize import resize, resize_mask, resize_picture, shape_within
from segcli.io.datasets.edits import Edits
from segcli.model.confidence import confidence_in
from segcli.model.correction import boundary_trimap, correct
from segcli.model.segmentation import Segmentation, union
from segcli.model.session import Session
from segcli.prompts.boxes import scaled_box
from segcli.prompts.clicks import with_strokes
from segcli.prompts.drawing import Drawing
from segcli.prompts.marks import impose_marks, shrink_marks
from segcli.prompts.objects import object_prompts
from segcli.prompts.prompt import Prompt


@dataclass(frozen=True, eq=False)
class Cutter:
    session: Session
    given: Prompt  # the folder's trimap and prior, which the editor has no tool for
    start: Drawing
    scale: float = 1.0  # of this picture, against the one that edits are drawn on

    def shrunk(self, pixels: int) -> Self:
        shape = shape_within(self.start.shape, pixels)
        scale = min(np.divide(shape, self.start.shape))

        def marks(layer: Labels | None) -> Labels | None:
            return None if layer is None else shrink_marks(layer, shape)

        prior, mask = self.given.prior, self.start.mask
        prior = None if prior is None else resize(prior, shape)
        mask = None if mask is None else resize_mask(mask == FOREGROUND, shape) * np.uint8(255)
        boxes = {scaled_box(box, scale): label for box, label in self.start.boxes.items()}
        return type(self)(
            self.session.model.open(resize_picture(self.session.view.picture, shape)),
            Prompt(trimap=marks(self.given.trimap), prior=prior),
            Drawing(shape, boxes, marks(self.start.scribbles), mask),
            float(scale),
        )

    def drawing(self, edits: Edits) -> Drawing:
        return self.start.after(edit.scaled(self.scale) for edit in edits)

    def cut(self, edits: Edits) -> Segmentation | None:
        """None until something says where the object is."""
        drawing = self.drawing(edits)
        if drawing.mask is not None:
            mask = self._corrected(drawing, drawing.mask == FOREGROUND)
            return Segmentation(mask, partial(self._review, drawing, mask))
        return self.session.segment(self._prompt(drawing)) if self.has_prompt(drawing) else None

    def has_prompt(self, drawing: Drawing) -> bool:
        """Background strokes alone are none."""
        is_given = self.given.trimap is not None or self.given.prior is not None
        is_stroked = drawing.scribbles is not None and drawing.scribbles.max() == FOREGROUND
        return bool(is_given or drawing.boxes or is_stroked)

    def _prompt(self, drawing: Drawing) -> Prompt:
        return with_strokes(replace(self.given, box=[*drawing.boxes] or None), drawing.scribbles)

    def _review(self, drawing: Drawing, mask: Bools) -> Floats:
        is_prompted = self.has_prompt(self.start) and self.has_prompt(drawing)
        prompt = self._prompt(drawing) if is_prompted else Prompt(trimap=boundary_trimap(mask))
        return confidence_in(
            mask, union(self.session.objects(prompt), confidence=True).confidence()
        )

    def _corrected(self, drawing: Drawing, mask: Bools) -> Bools:
        for prompt in object_prompts(self._prompt(drawing)) if drawing.uncut else ():
            if prompt.boxes[0] in drawing.uncut:
                mask = mask | self.session.segment(prompt).mask
        if drawing.scribbles is None:
            return mask
        strokes = drawing.scribbles
        if self.start.scribbles is not None:
            # The folder's own strokes may be at odds with its mask, but ask for no change.
            is_old = (strokes == self.start.scribbles) & (impose_marks(strokes, mask) != mask)
            strokes = np.where(is_old, np.uint8(UNKNOWN), strokes)
        return correct(self.session, mask, strokes)

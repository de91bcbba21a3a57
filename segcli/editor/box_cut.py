"""Cutting a box again, given the strokes in it. A correction takes only what that agrees with."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Bytes, Floats
from segcli.cues.geodesic import claim_of
from segcli.cues.scene import Scene
from segcli.decoders.cascade.region import Region
from segcli.decoders.decoder import Query
from segcli.imaging.tiles import whole
from segcli.model.model import Session
from segcli.prompts.boxes import Box
from segcli.prompts.marks import impose_marks, shrink_marks
from segcli.prompts.prompt import Prompt

_BINDING = 1e4


class RoughMask(NamedTuple):
    mask: Bools
    slack: int = 0
    """By how many pixels its outline may be off."""


class BoxCut:
    """It keeps the cues of the box alone. A stroke then costs only its pull, and the coarse cuts.

    A model with no `stroke_pull` cuts the box and its strokes afresh.
    """

    def __init__(self, session: Session, box: Box) -> None:
        self._session = session
        self._query = Query(session.view, whole(session.view.shape), Prompt(box=box))
        self._fit = session.model.fit_for("box").for_query(self._query)

    def given(self, strokes: Bytes) -> RoughMask:
        if not (pull := self._fit.decoder.settings.stroke_pull):
            return RoughMask(
                self._session.segment(replace(self._query.prompt, scribbles=strokes)).mask
            )
        region = self._region
        weights = self._fit.weights()[: region.cascade.first_decisive + 1]
        cut = region.cuts(weights, partial(_bonus, strokes[region.placement.window], pull))[-1]
        cell = math.sqrt(math.prod(region.view.shape) / cut.scene.marks.size)
        return RoughMask(
            impose_marks(strokes, region.placement.whole_mask(cut.mask)), math.ceil(cell)
        )

    @cached_property
    def _region(self) -> Region:
        query, name = self._query, self._fit.decoder.classifier
        if name:
            query = replace(
                query, maps=self._session.model.classifiers[name].maps(query.view, query.prompt)
            )
        return Region.of(self._fit.decoder, query)


def _bonus(strokes: Bytes, pull: float, scene: Scene) -> Floats:
    """Strokes bind the pixels under them, and draw the smooth patches that they lie in."""
    marks = shrink_marks(strokes, scene.shape)
    front, back = (
        pull * claim_of(scene, each) + _BINDING * scene.at_nodes(each)
        for each in (marks == FOREGROUND, marks == BACKGROUND)
    )
    return front - back

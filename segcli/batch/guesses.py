"""Filling in round the editor's strokes before training.

A few short strokes lie on odd places and say nothing of how common each class is, so a thorough
classifier learns them by heart. The live classifier is built for them, and lends it some guesses.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from segcli.arrays import VOID
from segcli.batch.lessons import Lesson, LiveClassifier, lessons_on
from segcli.decoders.segmentation import Segmentation
from segcli.errors import InputError
from segcli.imaging.morphology import dilate, outline
from segcli.io.datasets.example import FileExample
from segcli.prompts.drawing import Edit, Edits

_GUESSED_A_MARKED, _MOST_DABS = 3, 2000
_DOUBTFUL = 0.3
"""This share of each class's pixels, the least sure, is never guessed."""
_RADIUS, _DAB_PIXELS = 1.5, 9


def with_guesses(examples: Sequence[FileExample]) -> tuple[list[FileExample], frozenset[str]]:
    """Also name the examples that got guesses. None do where most pictures have masks."""
    drafts = {each.image: each for each in examples if each.draft}
    if 2 * len(drafts) < len({each.image for each in examples}):
        return [*examples], frozenset()
    lessons: list[Lesson] = []
    for each in drafts.values():
        whole = replace(each, reading=replace(each.reading, frame=None, window=None))
        with suppress(InputError):  # Reading its labels will report it.
            lessons += lessons_on(whole, each.draft) if each.draft else ()
    classifier, dabs = LiveClassifier(), dict.fromkeys(drafts, Edits())
    for lesson in lessons:
        place = lesson.place
        with suppress(InputError):
            if found := classifier.colouring(place, lessons, place.example.classes.count):
                dabs[place.image] += _dabs(lesson, found)
    guessed = {
        each.name: replace(
            each, draft=replace(each.draft, edits=each.draft.edits + dabs[each.image])
        )
        for each in examples
        if each.draft and dabs[each.image]
    }
    return [guessed.get(each.name, each) for each in examples], frozenset(guessed)


def _dabs(lesson: Lesson, found: Segmentation) -> Edits:
    """The guesses are small dabs of paint, at random places where the classifier is sure."""
    labels, confidence, marked = (
        found.class_map,
        found.label_confidence,
        lesson.drawing.drawn != VOID,
    )
    least = np.zeros(VOID, np.float32)
    for label in np.unique(labels):
        least[label] = np.quantile(confidence[labels == label], _DOUBTFUL)
    places = np.argwhere((confidence >= least[labels]) & ~outline(labels) & ~dilate(marked, 2))
    count = min(_GUESSED_A_MARKED * np.count_nonzero(marked) // _DAB_PIXELS, _MOST_DABS)
    chosen = np.random.default_rng(0).permutation(places)[:count].tolist()
    return tuple(
        Edit(
            "paint", ((x + 0.5, y + 0.5),), _RADIUS, label=int(labels[y, x]), part=lesson.place.part
        )
        for y, x in chosen
    )

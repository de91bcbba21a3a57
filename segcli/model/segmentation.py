"""Several objects in one picture: each prompt is segmented alone, and the mask is their union."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from segcli.arrays import Bools, Floats, Labels, Picture
from segcli.cautions import caution
from segcli.model.segmenter import Segmenter
from segcli.prompts.prompt import Prompt


class Union(NamedTuple):
    mask: Bools
    confidence: Floats | None = None
    undecided: int = 0
    empty: int = 0  # objects of which no pixel was found


def segment_objects(
    segmenter: Segmenter,
    picture: Picture,
    prompts: Iterable[Prompt],
    *,
    confidence: bool = False,
    each: Callable[[Prompt, Bools, Floats], None] | None = None,
) -> Union:
    """`each` is shown every object's mask and confidence, so that none need be held."""

    def alone(prompt: Prompt) -> Union:
        result = segmenter.segment(picture, prompt)
        chance = result.confidence() if confidence or each else None
        if each and chance is not None:
            each(prompt, result.mask, chance)
        return Union(
            result.mask,
            chance if confidence else None,
            result.undecided,
            int(not result.mask.any()),
        )

    return reduce(_join, map(alone, prompts))


def caution_if_empty(place: object, union: Union) -> None:
    if union.empty:
        what = "the mask of an object" if union.mask.any() else "the mask"
        caution(place, f"{what} came out empty; check that the prompt was read as you meant it")


def sample_objects(
    segmenter: Segmenter, picture: Picture, prompts: Sequence[Prompt], rng: Generator
) -> Bools:
    return reduce(np.logical_or, (segmenter.sample(picture, prompt, rng) for prompt in prompts))


def joint_marks(prompts: Sequence[Prompt], shape: tuple[int, ...]) -> Labels:
    """A pixel is foreground if any prompt says so, and background only if all do."""
    return reduce(np.maximum, (prompt.marks(shape) for prompt in prompts))


def _join(first: Union, second: Union) -> Union:
    confidence = None
    if first.confidence is not None and second.confidence is not None:
        confidence = np.maximum(first.confidence, second.confidence)
    return Union(
        first.mask | second.mask,
        confidence,
        first.undecided + second.undecided,
        first.empty + second.empty,
    )

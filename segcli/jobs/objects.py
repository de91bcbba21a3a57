"""Several objects in one picture: each prompt is segmented alone, and the mask is their union."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from segcli.arrays import Bools, Floats, Labels, Picture
from segcli.vision.prompt import Prompt
from segcli.vision.segmenter import Segmenter


class Union(NamedTuple):
    mask: Bools
    confidence: Floats | None = None
    undecided: int = 0


def segment_objects(
    segmenter: Segmenter,
    picture: Picture,
    prompts: Sequence[Prompt],
    *,
    confidence: bool = False,
    each: Callable[[Bools], None] | None = None,
) -> Union:
    """`each` is shown every object's mask, so that hundreds of them need not be held at once."""

    def alone(prompt: Prompt) -> Union:
        result = segmenter.segment(picture, prompt)
        if each:
            each(result.mask)
        return Union(result.mask, result.confidence() if confidence else None, result.undecided)

    return reduce(_join, map(alone, prompts))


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
    return Union(first.mask | second.mask, confidence, first.undecided + second.undecided)

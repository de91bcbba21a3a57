"""How sure a model is of a mask, wherever that mask came from."""

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats
from segcli.editor.cutter import Cutter
from segcli.model.confidence import class_doubt, confidence_in, doubt
from segcli.model.correction import boundary_trimap
from segcli.model.segmentation import Segmentation
from segcli.prompts.drawing import Drawing
from segcli.prompts.prompt import Prompt

_EVEN = np.float32(0.502)


def second_opinion(cutter: Cutter, drawing: Drawing, labels: ClassMap) -> Segmentation:
    """The cut for the picture's prompt. Without one, only the mask's boundary is judged."""
    is_prompted = not drawing.is_correction or cutter.prompt(cutter.start)
    prompt = cutter.prompt(drawing) if is_prompted else None
    return cutter.session.segment(prompt or Prompt(trimap=boundary_trimap(labels > 0)))


def sureness_of(labels: ClassMap, held: ClassMap, opinion: Segmentation) -> Floats:
    """P(each pixel's class is right): even odds where the opinion differs, and 1 under a mark."""
    same = opinion.mask == (labels > 0) if opinion.class_map is None else opinion.labels == labels
    return np.where(held == VOID, np.where(same, opinion.sureness(), _EVEN), np.float32(1))


def expected_loss(labels: ClassMap, sureness: Floats) -> float:
    """The PASCAL loss. With no object it counts the background, or it would always be 1."""
    if labels.max() == 1:
        return doubt(confidence_in(labels > 0, np.where(labels, sureness, 1 - sureness)))
    return class_doubt(sureness, labels)


def changed_share(suggested: ClassMap, saved: ClassMap) -> float:
    """Of the pixels that either calls an object. With one class, it is 1 − IoU."""
    objects = (suggested > 0) | (saved > 0)
    return round(float(np.mean(suggested != saved, where=objects)), 4) if objects.any() else 0.0

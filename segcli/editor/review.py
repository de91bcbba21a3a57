"""How sure a model is of a mask, wherever that mask came from."""

import math

import numpy as np
from scipy import ndimage

from segcli.arrays import VOID, ClassMap, Floats
from segcli.decoders.segmentation import (
    EVEN,
    Segmentation,
    expected_class_loss,
)
from segcli.editor.correction import boundary_trimap
from segcli.editor.cutter import Cutter
from segcli.prompts.drawing import Drawing
from segcli.prompts.prompt import Prompt


def reference_cut(cutter: Cutter, drawing: Drawing, labels: ClassMap) -> Segmentation:
    """The cut for the picture's prompt. Without one, only the mask's boundary is judged."""
    is_prompted = not drawing.is_correction or cutter.prompt(cutter.start)
    prompt = cutter.prompt(drawing) if is_prompted else None
    return cutter.session.segment(prompt or Prompt(trimap=boundary_trimap(labels > 0)))


def label_confidence(labels: ClassMap, held: ClassMap, reference: Segmentation) -> Floats:
    """P(each pixel's class is right): even odds where the reference differs, and 1 under a mark."""
    same = reference.labels == labels if reference.classes else reference.mask == (labels > 0)
    return np.where(held == VOID, np.where(same, reference.label_confidence, EVEN), np.float32(1))


def expected_loss(labels: ClassMap, confidence: Floats) -> float:
    """The PASCAL loss. With no object it counts the background, or it would always be 1."""
    if labels.max() == 1:
        return Segmentation(labels, find_confidence=lambda: confidence).expected_loss()
    return expected_class_loss(confidence, labels)


def changed_share(suggested: ClassMap, saved: ClassMap) -> float:
    """The share that changed of all that either calls an object. With one class, it is 1 − IoU."""
    objects = (suggested > 0) | (saved > 0)
    return round(float(np.mean(suggested != saved, where=objects)), 4) if objects.any() else 0.0


def least_sure(confidence: Floats) -> tuple[float, float]:
    """The X and Y of the middle of the largest doubtful region."""
    width = math.sqrt(confidence.size) / 50
    doubt = ndimage.gaussian_filter(1 - confidence, width, mode="constant")
    y, x = np.unravel_index(doubt.argmax(), doubt.shape)
    return float(x + 0.5), float(y + 0.5)

"""Histories of format 1, in which a mask was cut from all the marks at once."""

import hashlib
from dataclasses import replace

from msgspec import structs

from segcli.io.edits import VERSION, History, since
from segcli.model import format_1
from segcli.model.model import Model
from segcli.prompts.drawing import RECUT, Edits


def upgraded(history: History, model: Model, has_mask: bool) -> History:
    """Add a `recut` after the marks, which gives the same mask in format 2."""
    if history.saved and history.saved.model != _digest(model):
        history = history.rebased()
    saved, edits = history.saved, history.edits
    has_mask = bool(saved.start.mask) if saved else has_mask

    def ending(edits: Edits) -> Edits:
        is_correction = has_mask and not any(edit.tool in ("box", "clear") for edit in edits)
        return () if is_correction or not edits or edits[-1].tool in ("box", "clear") else (RECUT,)

    whole = edits + ending(edits)
    if saved:
        if not since(edits, saved.edits):  # The edits begin with the saved ones.
            later = since(saved.edits, edits)
            whole = saved.edits + ending(saved.edits) + (later and later + ending(edits))
        saved = structs.replace(saved, edits=saved.edits + ending(saved.edits), model=None)
    return replace(history, edits=whole, saved=saved, version=VERSION)


def _digest(model: Model) -> str:
    """Saved histories hold this, so it must never change."""
    checkpoint = next(iter(model.checkpoints), format_1.CHECKPOINT)
    weights = [[each.tolist() for each in fit.weights()] for fit in model.all_fits.values()]
    return hashlib.sha256(repr((model.features, checkpoint, weights)).encode()).hexdigest()

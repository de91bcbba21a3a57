"""The learning curves that `train --plot` draws."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from segcli.training.recipe import Outcome


def curve_image(outcome: Outcome, image_format: str) -> bytes:
    """Plot the decoders' learning curves and, above them, that of a deep classifier."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    network = outcome.learned.curve if outcome.learned else ()
    figure = Figure(figsize=(7, 7 if network else 4), layout="constrained")
    *above, axes = figure.subplots(1 + bool(network), squeeze=False)[:, 0]
    for each in above:
        each.plot(*_running_mean(network, len(network) // 50))
        _finish(each, "The network's loss on its training crops", "cross-entropy + Dice")
    for trained in outcome.decoders:
        for number, curve in enumerate(trained.curves, 1):
            label = f"prompt: {trained.kind}, stage {number}, {trained.config.loss} loss"
            axes.plot(*_running_mean([100 * each for each in curve], len(curve) // 10), label=label)
    _finish(axes, "Loss of the masks that the learner drew", "loss (%)")
    for text in axes.legend(frameon=False).get_texts():
        text.set_parse_math(False)
    buffer = io.BytesIO()
    # Without a date or random ids the same run gives the same file, which need not be kept twice.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(image_format)
    with rc_context({"svg.hashsalt": "segcli"}):
        figure.savefig(buffer, format=image_format, dpi=130, metadata=undated)
    return buffer.getvalue()


def _running_mean(curve: Sequence[float], window: int) -> tuple[range, list[float]]:
    """A step sees little of the data, so its own loss is mostly noise."""
    window = max(1, window)
    ends = range(window, len(curve) + 1)
    return ends, [float(np.mean(curve[end - window : end])) for end in ends]


def _finish(axes: Any, title: str, measure: str) -> None:
    axes.set(xlabel="step", ylabel=f"{measure}, running mean", title=title, ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)

"""What `train` shows: the weights, the certificate and the learning curve."""

import io
from collections.abc import Sequence

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from segcli.learning.bound import Certificate
from segcli.model.cascade import Fit
from segcli.training.config import Config
from segcli.training.trainer import Trained


def summary_text(trained: Trained, config: Config) -> str:
    console = Console(file=io.StringIO(), width=120, markup=False, highlight=False, record=True)
    console.print(f"{config.features} features, {trained.kind} prompts, {config.method}\n")
    console.print(_weights(trained.fit))
    if trained.certificate:
        console.print(_certificate(trained.certificate, config, trained.prior_is_start))
        if trained.fit.record["simulated"]:
            console.print("Both are for prompts like the simulated ones; people's may differ.")
    else:
        console.print(f"\nNo certificate: {config.method} has no posterior.")
    return console.export_text()


def _weights(fit: Fit) -> Table:
    stages = fit.cascade.stages
    columns = [fit.weights_by_cue(index) for index in range(len(stages))]
    table = Table("cue", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number in range(1, len(stages) + 1):
        table.add_column(f"stage {number}" if len(stages) > 1 else "weight", justify="right")
    cues = [cue for s in stages for cue in s.unaries] + [cue for s in stages for cue in s.edges]
    for name in dict.fromkeys(cues):
        table.add_row(name, *(f"{each[name]:.3f}" if name in each else "" for each in columns))
    return table


def _certificate(certificate: Certificate, config: Config, prior_is_start: bool) -> str:
    prior = f"the model {config.start}" if prior_is_start else "equal weights"
    return (
        f"\nRandomised risk  {certificate.risk:7.2%}  {config.loss} loss, {certificate.draws} draws"
        f" on {certificate.examples} training images, mixed pixels: {config.mixed}"
        f"\nKL divergence    {certificate.kl:7.2f}  nats from the prior, which sits at {prior}"
        f"\nPAC-Bayes bound  {certificate.bound:7.2%}  on the randomised risk for new images, "
        f"with probability {1 - certificate.delta:.0%}"
    )


def curve_image(curves: Sequence[Sequence[float]], loss: str, image_format: str) -> bytes:
    """Each step sees one image, so the line is a running mean over a tenth of the steps."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for number, curve in enumerate(curves, 1):
        window = max(1, len(curve) // 10)
        ends = range(window, len(curve) + 1)
        smooth = [100 * np.mean(curve[end - window : end]) for end in ends]
        axes.plot(ends, smooth, label=f"stage {number}")
    axes.set(xlabel="step", title="Loss of the masks that the learner drew", ylim=(0, None))
    axes.set_ylabel(f"{loss} loss (%), running mean", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if len(curves) > 1:
        axes.legend(frameon=False)
    buffer = io.BytesIO()
    # Without a date or random ids the same run gives the same file, which need not be kept twice.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(image_format)
    with rc_context({"svg.hashsalt": "segcli"}):
        figure.savefig(buffer, format=image_format, dpi=130, metadata=undated)
    return buffer.getvalue()

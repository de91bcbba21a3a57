"""Bounds in plain words: what each one covers, and what it assumes."""

import textwrap
from collections.abc import Iterable

from segcli.learning.bound import DELTA
from segcli.prompts.kinds import NONE
from segcli.training.guarantee import Guarantee
from segcli.training.trainer import Trained

HOW_TO_CERTIFY = "To bound the loss on new pictures, use eval --certify or train --certify."
_CONFIDENCE = f"{1 - DELTA:.0%} confidence"
_INDEPENDENT = (
    "It assumes that these pictures and the new ones are independent draws from one source. "
    "Frames of one video, or slices of one stack, are not."
)
_REVIEWED = "It assumes that a person made or reviewed the true masks."
_SIMULATED = "It holds for prompts like the simulated ones; people's may differ."


def eval_statement(guarantee: Guarantee) -> list[str]:
    lines = [
        f"With {_CONFIDENCE}, a row's mean loss on new pictures is at most its bound. That covers "
        "the masks that you really get, on average: any one of them may be worse.",
        f"Each bound holds by itself, for a loss that was chosen beforehand. {_INDEPENDENT}",
        _REVIEWED,
    ]
    if guarantee.is_simulated:
        lines.append(_SIMULATED)
    if guarantee.has_other_tools:
        lines.append("It assumes that whatever made the --predictions never saw these pictures.")
    if guarantee.unscored:
        lines.append(f"Each image that was not scored counts as 100%: {guarantee.unscored} here.")
    if guarantee.rows > 1:
        lines.append(
            f"If you pick the best of these {guarantee.rows} rows, quote the bound under "
            "'If picked', which allows for the choice."
        )
    lines.append(
        "Models that were tried on these pictures before, and dropped, are not allowed for."
    )
    return lines


def certificate_text(trained: Trained) -> str:
    if not (found := trained.certificate):
        return f"No certificate for {prompts_of(trained)}: none of the hidden pictures has one.\n"
    return (
        f"Certificate for {prompts_of(trained)}, on {found.examples} pictures that were hidden "
        f"from the {'look and the ' * trained.fit.decoder.uses_pixel_classifier}prior.\n"
        f"\nRandomised risk  {found.risk:7.2%}  in {found.draws} draws, "
        f"mixed pixels: {trained.config.mixed}"
        f"\nKL divergence    {found.kl:7.2f}  nats from the prior"
        f"\nPAC-Bayes bound  {found.bound:7.2%}\n"
        f"\n{wrapped(training_statement(trained))}\n"
    )


def training_statement(trained: Trained) -> list[str]:
    lines = [
        f"With {_CONFIDENCE}, the mean {trained.config.loss} loss on new pictures is at most the "
        "bound. That covers masks whose weights are drawn from the posterior, as by predict "
        "--samples. To bound the usual masks, use eval --certify.",
        _INDEPENDENT,
        _REVIEWED,
    ]
    if trained.fit.record["simulated"]:
        lines.append(_SIMULATED)
    lines.append(
        "If you train several models and pick the best, add up their 5% chances of failing."
    )
    return lines


def prompts_of(trained: Trained) -> str:
    return "no prompt" if trained.kind == NONE else f"{trained.kind} prompts"


def wrapped(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(line, 100, break_on_hyphens=False) for line in lines)

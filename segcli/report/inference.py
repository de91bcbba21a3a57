"""The answers of `segcli infer` as text: a summary, then a line for each variable."""

from collections.abc import Iterable, Mapping
from typing import Any


def labels(answer: Mapping[str, Any]) -> str:
    return _text(f"score {answer['score']:.6f}", "label", map(str, answer["labels"]))


def label_sets(answer: Mapping[str, Any]) -> str:
    sets = answer["label_sets"]
    undecided = sum(len(labels) > 1 for labels in sets)
    summary = f"relaxed score {answer['score']:.6f}, {undecided} of {len(sets)} undecided"
    return _text(summary, "labels", (" ".join(map(str, labels)) for labels in sets))


def marginals(answer: Mapping[str, Any]) -> str:
    if answer.get("exact"):
        summary = f"log Z = {answer['log_z']:z.6f}, exact"
    else:
        summary = f"log Z <= {answer['log_z_bound']:.6f}, {progress(answer)}"
    rows = (" ".join(f"{p:.4f}" for p in node) for node in answer["marginals"])
    return _text(summary, "probability of each label", rows)


def progress(answer: Mapping[str, Any]) -> str:
    return f"gap {gap(answer)}, oracle calls {answer['oracle_calls']}"


def gap(answer: Mapping[str, Any]) -> str:
    return "unknown" if answer["gap"] is None else f"{answer['gap']:.3g}"


def _text(summary: str, heading: str, rows: Iterable[str]) -> str:
    lines = (f"{i:>8}  {row}" for i, row in enumerate(rows))
    return "\n".join([summary, f"variable  {heading}", *lines])

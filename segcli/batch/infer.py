"""Answer one question about a UAI file. Each answer is plain data, ready to be JSON.

A task yields its answers as they improve. It runs in a child process, which alone imports SciPy.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from segcli.errors import InputError
from segcli.inference.network import MarkovNetwork
from segcli.io.uai import read_evidence, read_network

if TYPE_CHECKING:
    from segcli.inference.frank_wolfe import Estimate

Answer: TypeAlias = dict[str, Any]
_SHARE_FOR_ANSWERS = 0.05
"""Answers get this share of the time, since on a large network one costs more than a step."""


@contextmanager
def opened(model: Path, evidence: Path | None) -> Iterator[MarkovNetwork]:
    """The network given its evidence. If it proves impossible, the error names the files."""
    network = read_network(model)
    if evidence:
        network = network.given(read_evidence(evidence, network))
    try:
        yield network
    except InputError as error:
        given = f" given {evidence}" if evidence else ""
        raise InputError(f"{model}{given}: {error}") from error


def best_labels(network: MarkovNetwork, seconds: float) -> Iterator[Answer]:
    from segcli.inference import tasks

    return (labelling._asdict() for labelling in tasks.labellings(network, seconds))


def label_sets(network: MarkovNetwork) -> Iterator[Answer]:
    from segcli.inference import tasks

    yield tasks.label_sets(network)._asdict()


def marginals(
    network: MarkovNetwork, gap: float | None, max_calls: int, exact: bool
) -> Iterator[Answer]:
    from segcli.inference import tasks

    gap = tasks.default_gap(network) if gap is None else gap
    yield _answer(network, tasks.rough_marginals(network), gap)
    due = 0.0
    for estimate in tasks.marginals(network, gap=gap, max_calls=max_calls, exact=exact):
        if (now := time.monotonic()) > due:
            yield _answer(network, estimate, gap)
            due = now + (time.monotonic() - now) / _SHARE_FOR_ANSWERS
    yield _answer(network, estimate, gap)


def exact_marginals(network: MarkovNetwork) -> Iterator[Answer]:
    from segcli.inference import tasks

    try:
        flat, log_z = tasks.exact_marginals(network)
    except tasks.TooWideError as error:
        raise InputError(f"{error}: leave out --exact-marginals") from error
    nodes = [node.tolist() for node in network.nodes(flat)]
    yield {"marginals": nodes, "log_z": log_z, "exact": True}


def _answer(network: MarkovNetwork, estimate: "Estimate", gap: float) -> Answer:
    return {
        # Thousands of steps leave a sum some roundings away from 1.
        "marginals": [(node / node.sum()).tolist() for node in network.nodes(estimate.marginals)],
        "log_z_bound": estimate.log_z_bound,
        "gap": estimate.gap if math.isfinite(estimate.gap) else None,
        "oracle_calls": estimate.oracle_calls,
        "converged": estimate.gap <= gap,
    }

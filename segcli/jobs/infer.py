"""Answer one question about a UAI file. Each answer is plain data, ready to be JSON."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from segcli.errors import InputError
from segcli.files.uai import read_evidence, read_network
from segcli.inference import tasks
from segcli.inference.frank_wolfe import Estimate
from segcli.inference.network import MarkovNetwork

Answer: TypeAlias = dict[str, Any]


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


def best_labels(network: MarkovNetwork, seconds: float) -> Answer:
    return tasks.best_labels(network, seconds=seconds)._asdict()


def label_sets(network: MarkovNetwork) -> Answer:
    return tasks.label_sets(network)._asdict()


def marginals(
    network: MarkovNetwork,
    gap: float | None,
    max_calls: int,
    *,
    exact: bool,
    watch: Callable[[Estimate], None],
) -> Answer:
    gap = tasks.default_gap(network) if gap is None else gap
    for estimate in tasks.marginals(network, gap=gap, max_calls=max_calls, exact=exact):
        watch(estimate)
    return {
        # Thousands of steps leave a sum some roundings away from 1.
        "marginals": [(node / node.sum()).tolist() for node in network.nodes(estimate.marginals)],
        "log_z_bound": estimate.log_z_bound,
        "gap": estimate.gap,
        "oracle_calls": estimate.oracle_calls,
        "converged": estimate.gap <= gap,
    }

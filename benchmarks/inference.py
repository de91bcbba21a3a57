"""Frank-Wolfe beside its rivals: `python -m benchmarks.inference [PART]... [--uai DIR]`.

Times are process CPU seconds; set OMP_NUM_THREADS=1.
"""

import argparse
import time
import tracemalloc
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import inference_models as models
from benchmarks.inference_models import exact_log_z, perturb_and_map, spin_glass, sum_product
from segcli.inference import entropies, oracles, steps, tasks
from segcli.inference.frank_wolfe import frank_wolfe
from segcli.inference.network import uniform
from segcli.inference.oracles.elimination import Elimination
from segcli.io.uai import read_network

SAMPLES = 200


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def last(estimates):
    return deque(estimates, maxlen=1)[0]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def published(path):
    """The marginals, flat, and the natural log Z that the competition gave for a binary model."""
    marginals = np.array(Path(f"{path}.MAR").read_text().split()[2:], float).reshape(-1, 3)
    return marginals[:, 1:].ravel(), float(Path(f"{path}.PR").read_text().split()[1]) * np.log(10)


def by_default(network):
    estimate = last(tasks.marginals(network))
    return estimate.marginals, estimate.log_z_bound, estimate.oracle_calls


def by_fixed_weights(network):
    oracle, entropy = oracles.roof_duality(network), entropies.tree_reweighted(network)
    estimate = last(frank_wolfe(network.scores, oracle, entropy, gap=0.2, start=uniform(network)))
    return estimate.marginals, estimate.log_z_bound, estimate.oracle_calls


def by_sum_product(network):
    marginals = sum_product(network)
    return marginals, network.scores @ marginals + entropies.bethe(network).value(marginals), ""


def by_perturbation(network):
    plan = Elimination(network, budget=2**20)
    oracle = plan.oracle() if plan.affordable else oracles.roof_duality(network)
    return *perturb_and_map(network, oracle, SAMPLES, np.random.default_rng(0)), SAMPLES


METHODS = {
    "Frank-Wolfe, default": by_default,
    "Frank-Wolfe, roof duality, ρ untuned": by_fixed_weights,
    "Sum-product": by_sum_product,
    "Perturb-and-MAP": by_perturbation,
}


def solved_models(folder):
    """Each model's name, network, true marginals and log Z."""
    weak = spin_glass(10, 0.5, np.random.default_rng(0))
    yield "10×10, ±0.5", weak, models.exact_marginals(weak), exact_log_z(weak)
    for path in sorted(folder.glob("*.uai")):
        yield path.stem, read_network(path), *published(path)


def rivals(options):
    """Each method on each model whose answers are known."""
    header("Model", "Method", "Marginal error", "log Z error", "Oracle calls", "Seconds")
    for model, network, truth, log_z in solved_models(options.uai):
        for name, method in METHODS.items():
            (marginals, estimate, calls), seconds = timed(method, network)
            error = np.abs(marginals[: len(truth)] - truth).mean()
            errors = f"{error:.3f}", f"{estimate - log_z:+.2f}"
            row(model, name, *errors, calls, f"{seconds:.1f}")


def elimination(options):
    """Exact marginals against the published ones, and beside Frank-Wolfe; the best of three."""
    errors = "Largest marginal error", "log₁₀ Z", "Published"
    header("Model", *errors, "Memory, MiB", "Seconds", "Frank-Wolfe, seconds")
    for path in sorted(options.uai.glob("*.uai")):
        network, (truth, log_z) = read_network(path), published(path)
        marginals, found = tasks.exact_marginals(network)
        error = np.abs(marginals[: len(truth)] - truth).max()
        logarithms = f"{found / np.log(10):.6f}", f"{log_z / np.log(10):.6g}"
        row(f"`{path.stem}`", f"{error:.1e}", *logarithms, *costs(network))
    for side in 15, 20:
        network = spin_glass(side, 2, np.random.default_rng(0))
        row(f"{side}×{side}, couplings ±2", "", "", "", *costs(network))


def costs(network):
    """The memory at the peak of exact marginals, their time, and Frank-Wolfe's."""
    tracemalloc.start()
    tasks.exact_marginals(network)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    methods = tasks.exact_marginals, by_default
    seconds = (min(timed(method, network)[1] for _ in range(3)) for method in methods)
    return f"{peak / 2**20:.0f}", *(f"{each:.2f}" for each in seconds)


def grids(options):
    """The defaults on generated spin glasses. A torus is too wide for an exact log Z."""
    header("Grid", "Coupling", "Gap", "Bound − log Z", "Oracle calls", "Seconds")
    for side, torus in (10, False), (20, False), (20, True):
        for coupling in 2, 5, 15:
            network = spin_glass(side, coupling, np.random.default_rng(0), torus=torus)
            estimate, seconds = timed(last, tasks.marginals(network))
            excess = "" if torus else f"{estimate.log_z_bound - exact_log_z(network):+.1f}"
            name, gap = f"{side}×{side}" + " torus" * torus, f"{estimate.gap:.2f}"
            row(name, f"±{coupling}", gap, excess, estimate.oracle_calls, f"{seconds:.1f}")


def roof(options):
    """One call of each relaxed oracle on a frustrated 100×100 grid; the best of three."""
    header("Coupling", "Undecided", "Objectives differ by", "Roof duality", "HiGHS", "Ratio")
    for coupling in 1, 2, 5:
        network = spin_glass(100, coupling, np.random.default_rng(0))
        (cut, fast), (program, slow) = (
            min((timed(oracle, network.scores) for _ in range(3)), key=lambda run: run[1])
            for oracle in (oracles.roof_duality(network), oracles.local_polytope(network))
        )
        undecided = np.mean(cut[: sum(network.sizes)] == 0.5)
        difference = abs(network.scores @ (cut - program))
        times = f"{1000 * fast:.0f} ms", f"{1000 * slow:.0f} ms", f"{slow / fast:.0f}"
        row(f"±{coupling}", f"{undecided:.0%}", f"{difference:.0e}", *times)


def structures(options):
    """Spanning trees and matchings of eight nodes, with standard normal scores."""
    header("Structure", "Entropy", "Mean error", "Largest error", "F − log Z")
    scores = np.random.default_rng(0).normal(size=(8, 8))
    trees, matchings = oracles.chu_liu_edmonds(), oracles.hungarian()
    for name, oracle, entropy, exact in (
        ("Spanning trees", trees, entropies.independent_choices, models.matrix_tree),
        ("Matchings", matchings, entropies.independent_choices, models.permanent),
        ("Matchings", matchings, entropies.bethe_permanent, models.permanent),
    ):
        estimate, (truth, log_z) = last(frank_wolfe(scores, oracle, entropy())), exact(scores)
        errors = np.abs(estimate.marginals - truth)
        figures = (
            f"{errors.mean():.3f}",
            f"{errors.max():.3f}",
            f"{estimate.objective - log_z:+.2f}",
        )
        row(name, f"`{entropy.__name__}`", *figures)


def plot(options):
    """Gap against oracle calls, for each kind of step."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, side in zip(figure.subplots(1, 2), (3, 10), strict=True):
        network = spin_glass(side, 1, np.random.default_rng(0))
        oracle, entropy = oracles.roof_duality(network), entropies.tree_reweighted(network)
        solve = partial(frank_wolfe, network.scores, oracle, entropy, gap=1e-5, max_calls=3000)
        for step in steps.Plain, steps.Away, steps.Pairwise, steps.Local:
            gaps = [estimate.gap for estimate in solve(step=step, start=uniform(network))]
            axes.loglog(range(1, len(gaps) + 1), gaps, label=step.__name__)
        axes.set(title=f"{side}×{side} spin glass", xlabel="oracle calls", ylabel="duality gap")
        axes.grid(alpha=0.3)
    figure.axes[0].legend(frameon=False)
    options.plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.plot, dpi=100)
    print(f"\nWrote {options.plot}")


def main():
    parts = {part.__name__: part for part in (rivals, elimination, grids, roof, structures, plot)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; or all")
    parser.add_argument("--uai", type=Path, default=Path("../shared/uai"), metavar="DIR")
    parser.add_argument("--plot", type=Path, default=Path("docs/images/frank-wolfe-gap.png"))
    options = parser.parse_args()
    chosen = options.parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")
    if {"rivals", "elimination"} & set(chosen) and not any(options.uai.glob("*.uai")):
        parser.error(f"{options.uai} holds no .uai file; name the models' folder with --uai")
    for name in chosen:
        parts[name](options)


if __name__ == "__main__":
    main()

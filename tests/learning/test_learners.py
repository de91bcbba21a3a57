from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from segcli.learning.descent import Adam, descend, plain
from segcli.learning.pac_bayes import PacBayes
from segcli.learning.perturb_and_map import perturb_and_map
from segcli.learning.posteriors import Gamma, Gaussian, Point
from segcli.learning.ssvm import ssvm_hamming, ssvm_zero


@dataclass
class Votes:
    """Independent variables, each decided by a weighted vote of its cues."""

    cues: np.ndarray
    truth: np.ndarray

    def decode(self, weights, bonus=None):
        return (weights @ self.cues + (0 if bonus is None else bonus) > 0).astype(float)

    def features(self, labels):
        return self.cues @ labels

    def loss(self, labels):
        return float(np.mean(labels != self.truth))


def signal_and_noise(seed):
    rng = np.random.default_rng(seed)
    truth = (rng.random(200) < 0.5).astype(float)
    return Votes(np.array([2 * truth - 1 + rng.normal(0, 0.5, 200), rng.normal(0, 2, 200)]), truth)


DUEL = Votes(np.array([[1.0], [-1.0]]), np.ones(1))  # wrong when the second weight is larger
DUELS = [
    (Gamma(np.array([1.2, 0.9]), np.ones(2), 5.0), lambda m: stats.f.sf(m[0] / m[1], 10, 10)),
    (
        Gaussian(np.array([1.2, 0.9]), np.ones(2), 0.5),
        lambda m: stats.norm.sf(m[0] - m[1], 0, 0.5**0.5),
    ),
]


def estimates(posterior, draws, count):
    rng, learner = np.random.default_rng(0), PacBayes(0.1, draws)
    return np.array([learner(posterior, DUEL, rng).gradient for _ in range(count)])


@pytest.mark.slow
@pytest.mark.parametrize(("posterior", "risk"), DUELS)
@pytest.mark.parametrize("draws", [1, 4])
def test_the_gradient_estimate_matches_finite_differences(posterior, risk, draws):
    def objective(change):
        moved = posterior.step(change)
        return risk(moved.mean) + 0.1 * moved.kl()

    exact = [(objective(step) - objective(-step)) / 2e-5 for step in 1e-5 * np.eye(2)]
    found = estimates(posterior, draws, 20_000 // draws)
    assert found.mean(axis=0) == pytest.approx(exact, abs=0.025)


def test_the_baseline_removes_the_noise_of_a_loss_that_no_weight_changes():
    hopeless = Votes(np.zeros((2, 1)), np.ones(1))
    posterior, rng = DUELS[0][0], np.random.default_rng(0)
    assert not PacBayes(0, 4)(posterior, hopeless, rng).gradient.any()
    assert PacBayes(0, 1)(posterior, hopeless, rng).gradient.all()


def run(learner, schedule, start, replay=()):
    problems = [signal_and_noise(seed) for seed in range(5)]
    return list(descend(learner, schedule, start, problems, 200, np.random.default_rng(1), replay))


@pytest.mark.parametrize(
    ("learner", "schedule", "start"),
    [
        (PacBayes(1e-5, 4), Adam(0.1, 100), Gamma(np.ones(2), np.ones(2), 10.0)),
        (PacBayes(1e-5, 1), plain(0.3, 50), Gamma(np.ones(2), np.ones(2), 10.0)),
        (ssvm_hamming, Adam(0.1, 100), Point(np.ones(2))),
        (ssvm_zero, Adam(0.1, 100), Point(np.ones(2))),
        (perturb_and_map, Adam(0.1, 100), Point(np.ones(2))),
    ],
)
def test_every_learner_comes_to_ignore_the_noise(learner, schedule, start):
    unseen, weights = signal_and_noise(99), run(learner, schedule, start)[-1].posterior.mean
    assert unseen.loss(unseen.decode(start.mean)) > 0.25
    assert unseen.loss(unseen.decode(weights)) < 0.08


def test_a_replayed_run_ends_where_the_whole_one_does():
    learner, start = PacBayes(1e-5, 4), Gamma(np.ones(2), np.ones(2), 10.0)
    whole = run(learner, Adam(0.1, 100), start)
    resumed = run(learner, Adam(0.1, 100), start, [step.estimate for step in whole[:130]])
    assert resumed[-1].posterior.mean.tolist() == whole[-1].posterior.mean.tolist()

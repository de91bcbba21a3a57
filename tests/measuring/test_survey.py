"""The estimates and their intervals, on made-up batches whose truth is known."""

import numpy as np
import pytest

from segcli.estimation.objects import Objects, Pair
from segcli.estimation.survey import Survey


def objects(sizes):
    return Objects(np.array(sizes, float), np.full(len(sizes), "object"), np.ones(len(sizes)))


def batch(count=300, seed=0):
    """Skewed counts. The masks miss more in crowds and in a few bad pictures, and are too large."""
    rng, pairs = np.random.default_rng(seed), []
    for crowd in rng.lognormal(2, 0.8, count):
        true = rng.lognormal(5, 0.5, rng.poisson(crowd))
        missed = 0.7 if rng.random() < 0.04 else min(crowd / 60, 0.4)
        pairs.append(Pair(objects(1.3 * true[rng.random(len(true)) > missed]), objects(true)))
    return pairs


def survey(pairs, sample, known=()):
    predicted, rest = Objects.joined([e.predicted for e in pairs]), len(pairs) - len(sample)
    return Survey(
        predicted, [pairs[n] for n in sample], [pairs[n] for n in known], rest - len(known)
    )


def quantities(own):
    return np.array([own.count(), own.size(), own.percentile(50)], float)


@pytest.mark.parametrize("size", [10, 30])
def test_the_intervals_hold_the_truth_and_are_narrower_than_the_samples_own(size):
    pairs, rng = batch(), np.random.default_rng(1)
    true = quantities(survey(pairs, range(300)))[:, 1]
    found = [quantities(survey(pairs, rng.choice(300, size, replace=False))) for _ in range(100)]
    predicted, estimate, low, high = np.transpose(found, (2, 0, 1))
    assert (np.abs(predicted[0] / true - 1) > 0.03).all()
    assert (((true < low) | (high < true)).mean(axis=0) <= 0.1).all() and np.isnan(low).mean() < 0.1
    assert np.nanmedian(estimate, axis=0) == pytest.approx(true, rel=0.05)
    alone = 4 * 300 * np.std([each.true.count for each in pairs]) / size**0.5
    assert np.mean(high - low, axis=0)[0] < 0.7 * alone


def test_a_batch_that_is_checked_whole_is_exact():
    pairs = batch(4)
    true = Objects.joined([each.true for each in pairs])
    median = np.median(2 * np.sqrt(true.sizes / np.pi))
    found = quantities(survey(pairs, [0, 1], known=[2, 3]))[:, 1:]
    assert found == pytest.approx(np.repeat([[true.count], [true.size], [median]], 3, axis=1))


def test_too_few_give_no_estimate_and_say_how_many_are_needed():
    few = survey(batch(), range(7), known=range(7, 50))
    assert few.needed == 3 and few.to_halve is None and np.isnan(quantities(few)[:, 1:]).all()
    assert survey(batch(8), range(7)).needed == 1


def test_a_known_picture_counts_as_itself_and_says_nothing_of_the_rest():
    pairs = batch()
    awful = [*pairs, Pair(objects([]), objects([100] * 5000))]
    before, after = survey(pairs, range(30)).count(), survey(awful, range(30), [300]).count()
    assert after[1:] == pytest.approx(np.add(before[1:], 5000))


def test_checking_as_many_more_as_it_says_halves_the_interval():
    pairs, rng = batch(600), np.random.default_rng(0)

    def width(size):
        samples = (rng.choice(600, size, replace=False) for _ in range(40))
        return np.mean([np.ptp(survey(pairs, each).count()[2:]) for each in samples])

    assert width(30 + survey(pairs, range(30)).to_halve) / width(30) == pytest.approx(0.47, abs=0.1)


def test_a_flawless_sample_does_not_prove_the_rest_flawless():
    pairs = [Pair(each.true, each.true) for each in batch()]
    for predicted, estimate, low, high in quantities(survey(pairs, range(30))):
        assert estimate == pytest.approx(predicted, rel=1e-3) and low < predicted < high


def test_a_sample_with_no_object_bounds_no_size_and_is_unsure_of_the_count():
    pairs = [Pair(objects([]), objects([]))] * 90 + [Pair(objects([9] * 20), objects([]))] * 10
    own = survey(pairs, range(30))
    assert own.count().low == 0 and own.count().high > 200 and own.percentile(50).low is None

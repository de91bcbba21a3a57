"""The decoder of objects, on maps that are made up from known objects."""

from dataclasses import replace

import numpy as np
import pytest

from segcli import Prompt
from segcli.classifiers.classifier import Maps
from segcli.decoders.decoder import Query
from segcli.decoders.objects import fragments
from segcli.decoders.objects.merge_tree import MergeTree
from segcli.imaging.tiles import whole
from segcli.imaging.view import as_view
from segcli.imaging.zones import CONTACT, OUTER, zone_count, zones_of
from segcli.learning.descent import Adam, descend
from segcli.learning.pac_bayes import PacBayes
from segcli.learning.posteriors import Gamma, Product
from segcli.metrics.losses import count, objects
from segcli.metrics.matching import Matching
from segcli.metrics.truth import Truth
from segcli.model.fit import Fit
from tests.scenes import clumps

DECODER, (START,) = MergeTree.untrained(2)
NUMBERS = clumps(0)[1].astype(np.int32)


def query_for(numbers, class_map=None, classes=(), zoom=1, contact=CONTACT):
    """The maps of a classifier that is sure of these objects."""
    zones = zones_of(np.uint8(numbers > 0) if class_map is None else class_map, numbers)
    zones[zones == CONTACT] = contact
    sure = np.float32(zones == np.arange(zone_count(len(classes) or 2))[:, None, None])
    maps = Maps(numbers.shape, None, None, None, None, classes, False, lambda at: sure[:, *at], 300)
    view = as_view(np.zeros(np.multiply(numbers.shape, zoom), np.uint8))
    return Query(view, whole(view.shape), Prompt(), maps)


def decoded(query, weights=START):
    return DECODER.decode(query, [weights], [1.0])


def learned(query, true, loss):
    rng, truth = np.random.default_rng(0), Truth(np.uint8(true > 0), numbers=true)
    problems = DECODER.problems(query, truth, [START], loss, 1, rng)
    start = Gamma(START, START, 10)
    *_, last = descend(PacBayes(1e-5, 8), Adam(0.2, 50), start, problems, 100, rng)
    return last.posterior.mean


def test_touching_objects_come_out_apart_and_in_reading_order():
    found = decoded(query_for(NUMBERS))
    assert objects(found.instances, NUMBERS) < 0.05
    firsts = [np.flatnonzero(found.instances == number)[0] for number in range(1, 9)]
    assert firsts == sorted(firsts) and np.array_equal(found.mask, found.instances > 0)


def test_objects_are_enlarged_to_the_pictures_size():
    found = decoded(query_for(NUMBERS, zoom=3))
    assert objects(found.instances, NUMBERS.repeat(3, 0).repeat(3, 1)) < 0.1


def test_an_object_on_a_seam_of_the_tiles_is_found_once_and_whole(monkeypatch):
    expected = decoded(query_for(NUMBERS)).instances
    monkeypatch.setattr(fragments, "_TILE", 25)
    assert np.array_equal(decoded(query_for(NUMBERS)).instances, expected)


def test_each_object_has_one_class():
    classes, names = np.uint8(np.where(NUMBERS, 1 + NUMBERS % 2, 0)), ("none", "even", "odd")
    found = decoded(query_for(NUMBERS, classes, names))
    assert sorted(each.label for each in found.all_objects) == ["even"] * 4 + ["odd"] * 4
    assert np.mean(found.labels == classes) > 0.98


def test_an_object_of_doubtful_class_is_still_found():
    stripes = np.uint8(np.where(NUMBERS, 1 + np.arange(96) % 2, 0))
    assert len(decoded(query_for(NUMBERS, stripes, ("none", "a", "b"))).objects) == 8


def test_an_empty_picture_has_no_object():
    found = decoded(query_for(0 * NUMBERS))
    assert found.objects == [] and not found.mask.any() and found.confidence().max() < 0.01


def test_it_learns_not_to_split():
    """Like a person, each object is two blobs with a waist between them."""
    query, pairs = query_for(NUMBERS, contact=OUTER), np.where(NUMBERS, 1 + (NUMBERS - 1) % 4, 0)
    assert len(decoded(query).objects) == 8
    assert len(decoded(query, learned(query, pairs, objects)).objects) == 4


@pytest.mark.parametrize("loss", [objects, count])
def test_it_learns_to_drop_specks(loss):
    specked = NUMBERS.copy()
    for number, (y, x) in enumerate([(44, 2), (2, 44), (44, 44), (86, 44)], 9):
        specked[y : y + 7, x : x + 7] = number
    query = query_for(specked)
    assert len(decoded(query).objects) == 12
    found = decoded(query, learned(query, NUMBERS, loss))
    assert Matching.of(found.instances, NUMBERS).accuracies()[0] == 1


def test_an_objects_score_is_the_share_of_samples_in_which_it_is_the_same():
    numbers = np.where(NUMBERS == 5, 0, NUMBERS)  # Disc 1 now stands alone.
    merging = np.where(np.array(DECODER.stages[0].cues) == "neck", 100, START)
    query = replace(query_for(numbers), samples=[[START], [START], [START], [merging]])
    assert sorted(each["score"] for each in decoded(query).objects) == [0.75] * 6 + [1]


def test_a_fit_draws_the_same_samples_every_time():
    halves = np.split(START, [len(DECODER.stages[0].unaries)])
    fit = Fit(DECODER, (Product(tuple(Gamma(each, each, 0.5) for each in halves)),), (1.0,))
    first, second = ([e["score"] for e in fit.decode(query_for(NUMBERS)).objects] for _ in "ab")
    assert first == second and min(first) < 1

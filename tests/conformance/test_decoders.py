"""What every decoder must do. One that is added to the registry is tested here at once."""

import json
import pickle
from functools import cache

import numpy as np
import pytest

import segcli
from segcli import InputError, Prompt
from segcli.decoders.registry import DECODERS
from segcli.imaging.class_list import Classes
from segcli.learning.pac_bayes import PacBayes
from segcli.learning.perturb_and_map import perturb_and_map
from segcli.learning.ssvm import ssvm_hamming, ssvm_zero
from segcli.metrics.losses import pascal
from segcli.training.cases import Case
from segcli.training.config import Config
from segcli.training.examples import ArrayExample
from tests.scenes import CLASSES, garden

PICTURES, MAPS = zip(*map(garden, range(4)), strict=True)
TRAINING = {"quick": True, "iterations": 3}

pytestmark = pytest.mark.parametrize("name", DECODERS)
with_and_without_classes = pytest.mark.parametrize(
    "classes", [None, tuple(CLASSES)], ids=["object", "classes"]
)


def masks_for(classes):
    return MAPS if classes else [each > 0 for each in MAPS]


def kind_for(name):
    """A decoder that cannot start without a prompt is tried on trimaps."""
    try:
        DECODERS[name].untrained(2)
    except InputError:
        return "trimap"
    return "none"


@cache
def trained(name, classes):
    kind = kind_for(name)
    config = {"decoder": name} if kind == "none" else {"look": False}
    data = PICTURES[:3], masks_for(classes)[:3]
    model = segcli.train(*data, classes=classes, prompt=kind, **config, **TRAINING)
    assert DECODERS.name_of(model.fits[kind].decoder) == name
    return model


def asked(name, classes):
    """The model and its fit, with a query about a picture that it never saw and the answer."""
    model, kind = trained(name, classes), kind_for(name)
    example = ArrayExample(PICTURES, masks_for(classes), [None] * 4, 3, Classes(classes or ()))
    case = Case(example, Config(), kind, classifier=model.classifier_for(kind))
    return model, model.fits[kind], *case.query(model)


@with_and_without_classes
def test_it_labels_a_new_picture_well(name, classes):
    _, fit, query, truth = asked(name, classes)
    found = fit.decode(query)
    assert (found.labels.shape, found.labels.dtype) == (query.shape, np.uint8)
    assert found.classes == truth.classes
    assert truth.score(pascal, found.labels) < 0.25


@with_and_without_classes
def test_its_confidence_is_a_probability_that_beats_even_odds(name, classes):
    _, fit, query, truth = asked(name, classes)
    found = fit.decode(query)
    assert 0 <= found.label_confidence.min() <= found.label_confidence.max() <= 1
    assert np.array_equal(found.object_probability() > 0.5, found.mask)
    assert truth.brier(found.labels, found.label_confidence) < 0.2


@with_and_without_classes
def test_it_gives_the_same_labels_once_saved_or_pickled(name, classes, tmp_path):
    model, _, query, _ = asked(name, classes)
    model.save(tmp_path / "model.json")
    expected = model.segment(PICTURES[3], query.prompt)
    for copy in (segcli.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        found = copy.segment(PICTURES[3], query.prompt)
        assert np.array_equal(found.labels, expected.labels)
        assert np.array_equal(found.confidence(), expected.confidence())


def test_a_damaged_cue_is_refused(name, tmp_path):
    model, fit, *_ = asked(name, None)
    model.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    unaries = document["prompts"][kind_for(name)]["stages"][0]["unaries"]
    cue = fit.decoder.stages[0].cues[0]
    unaries.update(json.loads(json.dumps(unaries).replace(f'"{cue}"', '"unheard_of"')))
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"model\.json: "):
        segcli.load_model(path)


def test_the_scale_of_its_weights_changes_no_label(name):
    """Training rescales them, to bring the posterior nearest to the prior."""
    _, fit, query, _ = asked(name, None)
    scaled = fit.decoder.decode(query, [4 * each for each in fit.weights()], fit.temperatures)
    assert np.array_equal(scaled.labels, fit.decode(query).labels)


@with_and_without_classes
def test_its_problems_are_solved_by_the_best_score(name, classes):
    """The features must be those that decoding weighs, or the learners would be misled."""
    _, fit, query, truth = asked(name, classes)
    rng, weights = np.random.default_rng(0), fit.weights()
    problem, *_ = pickle.loads(
        pickle.dumps(fit.decoder.problems(query, truth, weights, pascal, 2, rng))
    )
    best = problem.decode(weights[-1])
    assert best.shape == problem.truth.shape and problem.nbytes > 0
    assert 0 <= problem.loss(best) < 0.25
    rivals = [problem.decode(weights[-1], 30 * rng.normal(size=best.shape)) for _ in range(3)]
    assert all((rival != best).any() for rival in rivals), "the bonus must steer the labels"
    score, *others = (weights[-1] @ problem.features(each) for each in (best, *rivals))
    assert score > max(others)


@pytest.mark.parametrize("learner", [ssvm_hamming, ssvm_zero, perturb_and_map, PacBayes(1e-5, 2)])
def test_every_learner_finds_a_gradient(name, learner):
    _, fit, query, truth = asked(name, None)
    rng, posterior = np.random.default_rng(0), fit.posteriors[-1]
    problem, *_ = fit.decoder.problems(query, truth, fit.weights(), pascal, 1, rng)
    loss, gradient = learner(posterior, problem, rng)
    assert 0 <= loss <= 1
    assert gradient.shape == posterior.mean.shape and np.isfinite(gradient).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 150)])
def test_a_sliver_of_a_picture_is_labelled(name, shape):
    model, kind = trained(name, None), kind_for(name)
    picture = np.tile(PICTURES[3], (1, 3, 1))[: shape[0], : shape[1]]
    trimap = np.resize(np.uint8([128, 0, 255]), shape)
    found = model.segment(picture, Prompt(trimap=trimap) if kind == "trimap" else None)
    assert found.labels.shape == found.confidence().shape == shape

from dataclasses import replace

import numpy as np
import pytest

import segcli
from segcli import Prompt
from segcli.metrics.losses import grabcut
from segcli.training.cases import Case, cases_for
from segcli.training.config import Config
from segcli.training.examples import ArrayExample
from segcli.training.methods import settled
from segcli.training.start import start_from
from segcli.training.trainer import Trainer
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers
from tests.scenes import BOX, scene

SCENE = scene()
FAINT = [
    (SCENE.picture / 4 + np.random.default_rng(seed).integers(0, 190, SCENE.picture.shape)).astype(
        np.uint8
    )
    for seed in range(3)
]
DATA = FAINT, [SCENE.mask] * 3, [Prompt(box=BOX)] * 3


def trained(*data, **config):
    (fit,) = segcli.train(
        *data or DATA, **{"features": "paper", "iterations": 5} | config
    ).fits.values()
    return fit


def weights(fit):
    return np.concatenate(fit.weights()).tolist()


def test_cues_that_do_not_fit_in_memory_give_the_same_weights():
    config = settled(Config(prompt="box", features="paper", iterations=5))
    examples = [ArrayExample(*DATA, index) for index in range(3)]
    trainer = Trainer(config, start_from(config), grabcut, Workers(1), memory=400_000)
    planned = cases_for(examples, config, Workers(1), Monitor())
    assert weights(trainer.fit(planned).fit) == weights(trained())


def test_a_large_picture_is_learned_small_and_certified_whole():
    def loss(mask, truth):
        sizes.append(mask.size)
        return 0

    picture, mask = (each.repeat(21, 0).repeat(21, 1) for each in (SCENE.picture, SCENE.mask))
    trimap, sizes = mask.copy(), []
    trimap[580:590, 410:430] = 128
    other = np.random.default_rng(0).integers(0, 256, picture.shape, np.uint8)
    data = [picture, other], [mask] * 2, [Prompt(trimap=trimap)] * 2
    trained(*data, loss=loss, iterations=1, certify=True)
    assert sizes[0] <= 2_005_000 < sizes[-1] == mask.size


def test_every_box_of_a_crowded_picture_can_be_drawn():
    prompt = Prompt(box=[(x, 0, x + 40, 60) for x in range(30)])
    example = ArrayExample([SCENE.picture], [SCENE.mask], [prompt], 0)
    _, planned = cases_for([example], Config(prompt="box"), Workers(1), Monitor())
    learned = {each.read().prompt.box.x0 for each in planned}
    assert len(learned) == 10
    assert max(learned) >= 10
    assert len({replace(planned[0], variant=n).read().prompt.box for n in range(30)}) == 30


def test_the_certificate_counts_pictures_and_every_stage():
    fit = trained(*DATA[:2], prompt="box", certify=True)  # three simulated boxes for each
    first, second = (each.kl() for each in fit.posteriors)
    assert min(first, second) > 0
    assert fit.record["certificate"]["kl"] == pytest.approx(first + second)
    assert fit.record["certificate"]["examples"] == 1


def test_the_certified_risk_is_that_of_draws_from_the_posterior():
    masks = set()
    trained(iterations=0, certify=True, loss=lambda mask, truth: masks.add(mask.tobytes()) or 0)
    assert len(masks) > 20  # the mean gives one for each picture


def test_there_is_no_certificate_unless_one_is_asked_for():
    assert trained().record["certificate"] is None


def test_temperatures_are_fitted():
    model = segcli.train(*DATA, features="paper", iterations=5)
    unfitted = model.with_fit("box", replace(model.fits["box"], temperatures=(1.0, 1.0)))
    fitted, plain = (
        sum(
            ((each.segment(p, Prompt(box=BOX)).confidence() - SCENE.mask / 255) ** 2).sum()
            for p in FAINT
        )
        for each in (model, unfitted)
    )
    assert fitted < plain


def test_a_model_remembers_the_pictures_behind_its_start():
    first = segcli.train(*DATA, features="paper", iterations=0)
    assert trained(*(each[:1] for each in DATA), start=first).seen == {"0", "1", "2"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        {"mixed": "foreground"},
        {"simulations": 1},
        {"draws": 2},
        {"rate": 0.5},
        {"delay": 100},
        {"shape": 3},
        {"kl_weight": 0.1},
        {"loss": "boundary"},
        {"start": "paper"},
    ],
    ids=str,
)
def test_no_setting_is_ignored(setting):
    mask = np.where(np.arange(80) > 44, SCENE.mask // 255 * 128, SCENE.mask)
    data = FAINT[:1], [mask], [Prompt(trimap=SCENE.trimap)]
    assert weights(trained(*data, **setting)) != weights(trained(*data))


def test_a_box_is_not_blamed_for_the_objects_in_other_boxes():
    picture, mask = (np.hstack([each, each]) for each in (SCENE.picture, SCENE.mask))
    prompt = Prompt(box=[BOX, np.add(BOX, [80, 0] * 2)])
    truth = Case(ArrayExample([picture], [mask], [prompt], 0), Config()).read().truth
    assert truth.foreground.sum() == np.count_nonzero(SCENE.mask)

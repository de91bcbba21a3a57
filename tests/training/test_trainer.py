from dataclasses import replace

import numpy as np

import segcli
from segcli import Prompt
from segcli.io.models.file import start_from
from segcli.training.config import Config
from segcli.training.examples import ArrayExample
from segcli.training.losses import grabcut
from segcli.training.methods import settled
from segcli.training.planning import plan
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
    assert weights(trainer.train(examples).fit) == weights(trained())


def test_a_large_picture_is_learned_small_and_certified_whole():
    def loss(mask, truth):
        sizes.append(mask.size)
        return 0

    picture, mask = (each.repeat(21, 0).repeat(21, 1) for each in (SCENE.picture, SCENE.mask))
    trimap, sizes = mask.copy(), []
    trimap[580:590, 410:430] = 128
    trained([picture], [mask], [Prompt(trimap=trimap)], loss=loss, iterations=1)
    assert sizes[0] <= 2_005_000 < sizes[-1] == mask.size


def test_every_box_of_a_crowded_picture_can_be_drawn():
    prompt = Prompt(box=[(x, 0, x + 40, 60) for x in range(30)])
    example = ArrayExample([SCENE.picture], [SCENE.mask], [prompt], 0)
    _, planned = plan([example], Config(prompt="box"), Workers(1), Monitor())
    learned = {each.case().prompt.box.x0 for each in planned}
    assert len(learned) == 10
    assert max(learned) >= 10
    assert len({replace(planned[0], variant=n).case().prompt.box for n in range(30)}) == 30

"""What each `--method` means: a learner, a schedule and a posterior to start from."""

from dataclasses import replace

import numpy as np

from segcli.arrays import Floats
from segcli.decoders.decoder import Stage
from segcli.errors import InputError
from segcli.learning import posteriors
from segcli.learning.descent import Adam, Learner, Schedule, plain
from segcli.learning.pac_bayes import PacBayes
from segcli.learning.perturb_and_map import perturb_and_map
from segcli.learning.posteriors import Point, Posterior, Product
from segcli.learning.ssvm import ssvm_hamming, ssvm_zero
from segcli.model.names import bundled_for
from segcli.prompts.kinds import NONE
from segcli.training.config import Config

_BASELINES = {
    "ssvm-hamming": ssvm_hamming,
    "ssvm-zero": ssvm_zero,
    "perturb-and-map": perturb_and_map,
}
_ADDITIVE = {"gaussian": posteriors.Gaussian, "logistic": posteriors.Logistic}
_MULTIPLICATIVE = {"gamma": posteriors.Gamma, "half-normal": posteriors.GammaUnderHalfNormal}
_QUICK_STEPS = 30
_KL_WEIGHT, _FIRM_KL_WEIGHT = 1e-5, 1e-4

GMMRF = np.array([1, 1, 25, 25, 25 / 2**0.5, 25 / 2**0.5])
"""The hand-set weights of the GrabCut literature: a cut edge costs γ = 50 over its length."""


def settled(config: Config) -> Config:
    """Fill in the defaults that depend on other settings."""
    start = config.start or (
        "equal" if config.features == "paper" else bundled_for(config.features)
    )
    iterations = min(config.iterations, _QUICK_STEPS) if config.quick else config.iterations
    is_for_objects = config.prompt == NONE and config.separate
    is_from_scratch = (start, config.method, config.update) == ("equal", "pac-bayes", "adam")
    if config.update == "paper":
        draws, rate, delay = 1, 1.0, 25.0
    else:  # Weights that are already good want smaller steps.
        is_rough = start == "equal" or config.prompt == NONE
        draws = 12 if is_for_objects else 8 if is_from_scratch else 4
        rate, delay = 0.1 if is_rough else 0.05, max(iterations / 2, 1)
    # Among objects, or far from good weights, the steps are noisy and need a firmer prior.
    kl_weight = _FIRM_KL_WEIGHT if is_for_objects or is_from_scratch else _KL_WEIGHT
    relaxed = config.method == "pac-bayes-lp"
    return replace(
        config,
        start=start,
        decoder=config.decoder or ("merge-tree" if config.separate else "potts"),
        shape=config.shape or (30.0 if is_for_objects else 10.0),
        look=config.features != "paper" if config.look is None else config.look,
        loss=config.loss or _usual_loss(config),
        iterations=0 if config.method == "fixed" else iterations,
        edge_posterior=config.edge_posterior or ("gaussian" if relaxed else "gamma"),
        draws=config.draws or draws,
        rate=config.rate or rate,
        delay=config.delay or delay,
        kl_weight=kl_weight if config.kl_weight is None else config.kl_weight,
    )


def _usual_loss(config: Config) -> str:
    """With no prompt, counting wrong pixels would reward leaving small objects out."""
    if config.prompt != NONE:
        return "grabcut"
    return "objects" if config.separate else "pascal"


def usual_prompt(config: Config) -> str:
    """Where no prompt is named or given, trimaps are simulated only for settings that need one."""
    is_for_prompts = config.features == "sam" or config.extra_cues or config.simulations
    return "trimap" if is_for_prompts or not settled(config).look else NONE


def is_bayesian(config: Config) -> bool:
    return config.method.startswith("pac-bayes")


def is_scale_free(config: Config) -> bool:
    return is_bayesian(config) and config.unary_posterior == config.edge_posterior == "gamma"


def learner(config: Config) -> Learner:
    return _BASELINES.get(config.method) or PacBayes(config.kl_weight or 0, config.draws or 1)


def schedule(config: Config) -> Schedule:
    assert config.rate and config.delay
    return (plain if config.update == "paper" else Adam)(config.rate, config.delay)


def first_posterior(config: Config, stage: Stage, mean: Floats, prior_mean: Floats) -> Product:
    mean = GMMRF if config.method == "fixed" else mean
    families = (config.unary_posterior, config.edge_posterior or "gamma")
    means, prior_means = (np.split(each, [len(stage.unaries)]) for each in (mean, prior_mean))
    blocks = zip(families, means, prior_means, strict=True)
    return Product(tuple(_posterior(config, *block) for block in blocks))


def _posterior(config: Config, family: str, mean: Floats, prior_mean: Floats) -> Posterior:
    if is_bayesian(config) and family in _ADDITIVE:
        return _ADDITIVE[family](mean, prior_mean, config.spread)
    if (mean <= 0).any():
        raise InputError(f"{config.start}: has negative weights, so this method cannot start there")
    if is_bayesian(config):
        assert config.shape
        return _MULTIPLICATIVE[config.gamma_prior](mean, prior_mean, config.shape)
    return Point(mean)

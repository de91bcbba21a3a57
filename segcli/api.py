"""Training, evaluating and measuring on arrays. The commands run the same code on files."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from segcli.batch.config import read_config
from segcli.batch.losses import load_loss
from segcli.batch.measuring.arrays import measure_arrays
from segcli.batch.measuring.measurement import Measurement
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.labels.arrays import number_objects
from segcli.metrics.losses import PIXEL_LOSSES, Loss
from segcli.model.model import Model
from segcli.model.names import AUTO, DEEP, PRETRAINED
from segcli.prompts.kinds import NONE, main_hint
from segcli.prompts.prompt import Prompt
from segcli.training.catalogue import Catalogue
from segcli.training.examples import ArrayExample
from segcli.training.guarantee import Guarantee
from segcli.training.methods import usual_prompt
from segcli.training.recipe import Recipe
from segcli.training.scoring import Scorer, finds_objects
from segcli.training.start import start_from
from segcli.training.tally import Tally
from segcli.warnings import collecting, unshown
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


def train(
    pictures: Sequence[Any],
    masks: Sequence[Any],
    prompts: Sequence[Prompt | None] | None = None,
    classes: Sequence[str] | None = None,
    **config: Any,
) -> Model:
    """Learn a model from pictures and their true masks. With no prompts, it learns to need none.

    With the names of `classes`, the masks hold their numbers, and 255 where they have no label.
    Without, they may number their objects; `separate=True` says so where that is in doubt.

    Items are fetched one at a time, so the sequences may load them lazily. `config` takes the keys
    of the config file; `loss` may also be a function, and `start` a model.
    """
    named = Classes() if classes is None else Classes.checked(classes)
    examples = _examples(pictures, masks, prompts, named, config.get("separate"))
    loss, start = config.get("loss"), config.get("start")
    if isinstance(start, Model):
        features = AUTO if start.features in ("local", PRETRAINED) else start.features
        config = {"features": features} | config | {"start": repr(start)}
    if callable(loss):
        config["loss"] = getattr(loss, "__name__", type(loss).__name__)
    settings = read_config(None, {key: _plain(each) for key, each in config.items()})
    settings = replace(
        settings, prompt=settings.prompt or _first_hint(examples) or usual_prompt(settings)
    )
    model = start if isinstance(start, Model) else start_from(settings)
    with _in_process(model.runs_pytorch or settings.features == DEEP) as workers:
        recipe = Recipe(settings, model, _loss(loss) if loss else None, named, workers)
        return recipe.train(examples).model


def evaluate(
    model: Model,
    pictures: Sequence[Any],
    masks: Sequence[Any],
    prompts: Sequence[Prompt] | None = None,
    *,
    prompt: str | None = None,
    loss: Loss | str | None = None,
    mixed: str = "ignore",
    certify: bool = False,
    separate: bool = False,
) -> dict[str, Any]:
    """The model's mean losses, with intervals and each picture's own: a row of `eval`'s JSON.

    Without `prompts`, those of the kind `prompt` are simulated. By default a model gets none if it
    can do without, and else those that it was trained for.
    A function as `loss` adds the measure "loss". `certify` adds "bounds" for new pictures.
    Masks that number their objects add "objects"; `separate` says so where that is in doubt.
    Copies of a picture count once, and the model's training pictures are left out.
    """
    if not isinstance(model, Model):
        raise InputError(f"the model must come from load_model or train, not be {model!r}")
    examples = _examples(pictures, masks, prompts, Classes(model.classes), separate)
    read_config(None, {"prompt": prompt, "mixed": mixed})  # This checks them.
    own = NONE if NONE in model.fits else main_hint(model.fits)
    simulated = (prompt or own or NONE) if prompts is None or prompt == NONE else None
    classes = model.classes if simulated == NONE else ()
    if simulated == "prior":
        raise InputError("priors are not simulated; give them in prompts")
    losses = PIXEL_LOSSES | (
        {loss if isinstance(loss, str) else "loss": _loss(loss)} if loss else {}
    )
    scorer = Scorer({model.features: model}, losses, simulated, mixed, classes=classes)
    tally = Tally(Catalogue(), certify)
    with _in_process(model.runs_pytorch) as workers:
        tally.catalogue.read(examples, workers, Monitor())
        kinds = {_kind(each, simulated) for each in examples}
        is_counted = separate or examples[0].is_numbered
        objects = is_counted and all(finds_objects(kind, bool(simulated)) for kind in kinds)
        scorer = replace(scorer, objects=objects)
        tally.exclude_training(scorer.models, kinds, [each.name for each in examples])
        compared = Monitor().results(workers.map(scorer.compare, examples), len(examples), "")
        for example, comparison in zip(examples, compared, strict=True):
            tally.add(example.name, comparison.results)
        (row,) = tally.rows(classes, scorer.models)
    return Guarantee().document(row) if certify else row.document()


def measure(
    pictures: Sequence[Any],
    masks: Sequence[Any],
    checked: Mapping[int, Any] | None = None,
    *,
    classes: Sequence[str] | None = None,
    separate: bool = False,
) -> Measurement:
    """Measure the objects in masks, which are arrays as for `train`, or results of `segment`.

    `checked` has the true masks of a random sample, by their pictures' places in the list. The
    result has the rows of its tables in `objects` and `pictures`, and its estimates in `summary`.
    """
    _check_lengths(pictures, masks=masks)
    checked = {} if checked is None else checked
    if not (isinstance(checked, Mapping) and all(key in range(len(masks)) for key in checked)):
        raise InputError(
            f"checked must be a dict of true masks, by places from 0 to {len(masks) - 1}"
        )
    named = Classes() if classes is None else Classes.checked(classes)
    with _in_process(has_network=False):
        return measure_arrays(pictures, masks, checked, named, separate)


def _check_lengths(pictures: Any, **others: Any) -> None:
    for name, items in {"pictures": pictures, **others}.items():
        is_sequence = hasattr(items, "__len__") and hasattr(items, "__getitem__")
        if not is_sequence or isinstance(items, str | Mapping):
            raise InputError(f"{name} must be a list or the like, not {type(items).__name__}")
        if not 0 < len(items) == len(pictures):
            counts = f"{len(pictures)} pictures and {len(items)} {name}"
            raise InputError(f"expected as many of each, and at least one, but found {counts}")


def _examples(
    pictures: Any, masks: Any, prompts: Any, classes: Classes, separate: bool | None
) -> list[ArrayExample]:
    _check_lengths(pictures, masks=masks, **({} if prompts is None else {"prompts": prompts}))
    prompts = [None] * len(pictures) if prompts is None else prompts
    indices = range(len(pictures))
    each = (masks[index] for index in indices)
    is_numbered = classes.count == 2 and number_objects(each, bool(separate), bool(classes.names))
    return [ArrayExample(pictures, masks, prompts, n, classes, is_numbered) for n in indices]


def _kind(example: ArrayExample, simulated: str | None) -> str:
    return simulated or example.prompt(example.view().shape).kind


def _first_hint(examples: Sequence[ArrayExample]) -> str | None:
    prompted = (each for each in examples if each.prompts[each.index] is not None)
    hints = (main_hint(each.prompt(each.view().shape).hints) for each in prompted)
    return next(filter(None, hints), None)


def _loss(given: Any) -> Loss:
    return given if callable(given) else load_loss(str(given))


def _plain(value: Any) -> Any:
    """The value as a config file would hold it."""
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, PathLike) else value


@contextmanager
def _in_process(has_network: bool) -> Iterator[Workers]:
    """Work in this process, where any function or sequence will do. Warnings go to Python's."""
    with collecting():
        yield Workers(1, inner_threads=has_network)
        for line in unshown():
            warnings.warn(line, stacklevel=4)

"""Training a classifier on the reviewed masks and the strokes that teach, while drawing goes on.

It runs in a process of its own, since a graph cut holds Python's lock and cannot be interrupted.
"""

import json
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from segcli.batch.guesses import with_guesses
from segcli.editor.folder.saving import reviewed
from segcli.editor.picture_list import PictureList
from segcli.editor.suggester import LESSONS, Suggester
from segcli.errors import InputError
from segcli.io.atomic import write_text
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.parts import in_parts
from segcli.io.datasets.seeds import seeded
from segcli.io.layout.names import LEARNED
from segcli.model.loading import model_text
from segcli.model.names import DEEP, PRETRAINED
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.training.classifier.pretrained import FILTERS_ALONE
from segcli.training.config import Config
from segcli.training.recipe import Recipe
from segcli.training.start import start_from
from segcli.warnings import collecting
from segcli.workers.child import Child, Job, Send
from segcli.workers.monitor import Failure, Item, Monitor
from segcli.workers.pool import Workers

EFFORTS = {"quick": Config(prompt=NONE, quick=True), "thorough": Config(prompt=NONE)}
if find_spec("torch"):
    EFFORTS[DEEP] = Config(prompt=NONE, features=DEEP)


@dataclass
class Status:
    running: bool = False
    label: str = ""
    done: int = 0
    total: int = 0
    problems: list[str] = field(default_factory=list)


class Learning:
    def __init__(self, pictures: PictureList) -> None:
        self._pictures, self.status = pictures, Status()
        self._lessons: list[str] = []
        self._child: Child | None = None
        self._listener = threading.Thread()

    @property
    def path(self) -> Path:
        return self._pictures.workspace.path(LEARNED)

    def start(self, effort: str) -> None:
        with self._pictures.workspace.writing:
            if self.status.running:
                return
            if effort not in EFFORTS:
                raise InputError(f"the effort must be one of {', '.join(EFFORTS)}")
            config, model = EFFORTS[effort], self._pictures.model
            if model.features in (PRETRAINED, DEEP) and effort != "quick":
                config = replace(config, checkpoint=next(iter(model.checkpoints), None))
            copies = TemporaryDirectory(prefix="segcli-")
            job = partial(_train, config, self._reviewed(Path(copies.name)))
            self._lessons = [each.digest for each in self._pictures.teacher.lessons()]
            self._child = child = Child("the learning process")
            self.status = Status(running=True, label="Starting")
            self._listener = threading.Thread(target=self._follow, args=(child, job, copies))
            self._listener.start()

    def cancel(self) -> None:
        if self._child:
            self._child.stop()
        self.wait()

    def wait(self) -> None:
        if self._listener.is_alive():
            self._listener.join()

    def _reviewed(self, folder: Path) -> list[FileExample]:
        """The examples get copies of their masks, since the user goes on saving during training."""
        root, scanned = self._pictures.workspace.root, self._pictures.scan().examples
        examples = [e for each in scanned if (e := reviewed(each).with_strokes_in(root)).has_labels]
        boxes = {each.name: each.box for each in examples}
        copies = [
            FileExample(
                each.name,
                each.image,
                each.mask and Path(shutil.copy(each.mask, folder)),
                legend=each.legend,
                shapes=each.shapes,
                seeds=each.seeds,
                draft=each.draft,
            )
            for each in seeded(examples, boxes, ())
        ]
        if not copies:
            raise InputError("there is nothing to learn from yet; save a mask, or draw strokes")
        return copies

    def _follow(self, child: Child, job: Job, copies: TemporaryDirectory[str]) -> None:
        try:
            with copies, closing(child):
                for message in child.run(job):
                    self._receive(message)
        except (InputError, OSError) as error:
            self.status.problems.append(str(error))
        finally:
            masks = self._pictures.workspace.folder("mask")
            problems = [each.replace(copies.name, str(masks)) for each in self.status.problems]
            self.status = Status(problems=problems)

    def _receive(self, message: tuple[str, int, int] | Failure | str) -> None:
        match message:
            case (label, done, total):
                self.status = replace(self.status, label=label, done=done, total=total)
            case Failure(problem):
                self.status.problems.append(problem)
            case str(model):
                write_text(self.path, model)
                write_text(self.path.with_name(LESSONS), json.dumps({"digests": self._lessons}))
                self._pictures.suggester = Suggester.learned(self.path)


@dataclass
class _Reporter(Monitor):
    send: Send

    def track(self, items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
        self.send((label, 0, total))
        for done, item in enumerate(items, 1):
            self.send((label, done, total))
            yield item

    def fail(self, failure: Failure) -> None:
        self.send(Failure(failure.message))


def _train(config: Config, examples: list[FileExample], send: Send) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # The user's strokes come first.
    with Workers(inner_threads=config.features == DEEP) as workers, collecting() as warnings:
        start, classes = start_from(config), examples[0].classes
        examples, guessed = with_guesses([*in_parts(examples, is_to_teach=True)])
        recipe = Recipe(config, start, None, classes, workers, _Reporter(send))
        outcome = replace(recipe, catalogue=Catalogue(guessed)).train(examples)
    for place, cause in warnings:
        if place == FILTERS_ALONE:
            send(Failure(f"{place}: {cause}"))
    send(model_text(outcome.model))

"""Learning a look from the reviewed masks, while drawing goes on.

It runs in a process of its own, since a cut holds Python's lock and cannot be interrupted.
"""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path

from segcli.editor.folder.saving import reviewed
from segcli.editor.picture_list import PictureList
from segcli.editor.suggester import Suggester
from segcli.errors import InputError
from segcli.io.atomic import write_text
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.sources import LEARNED
from segcli.model.files.file import model_text, start_from
from segcli.prompts.kinds import NONE
from segcli.training.config import DEEP, Config
from segcli.training.recipe import Recipe
from segcli.workers.children import follow
from segcli.workers.monitor import Failure, Item, Monitor
from segcli.workers.pool import Workers

EFFORTS = {"quick": Config(prompt=NONE, quick=True), "thorough": Config(prompt=NONE)}
if find_spec("torch") and find_spec("transformers"):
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
        self._cancelled, self._thread = threading.Event(), threading.Thread()

    @property
    def path(self) -> Path:
        workspace = self._pictures.workspace
        return workspace.inside(workspace.root / LEARNED)

    def start(self, effort: str) -> None:
        with self._pictures.workspace.writing:
            if self.status.running:
                return
            if effort not in EFFORTS:
                raise InputError(f"the effort must be one of {', '.join(EFFORTS)}")
            config, model = EFFORTS[effort], self._pictures.segmenter
            if config.features == model.features == DEEP:
                config = replace(config, checkpoint=next(iter(model.checkpoints), None))
            copies = tempfile.TemporaryDirectory(prefix="segcli-")
            examples = self._reviewed(Path(copies.name))
            self.status = Status(running=True, label="Starting")
            self._cancelled.clear()
            self._thread = threading.Thread(target=self._run, args=(config, examples, copies))
            self._thread.start()

    def cancel(self) -> None:
        self._cancelled.set()
        self.wait()

    def wait(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def _reviewed(self, folder: Path) -> list[FileExample]:
        """With copies of their masks: training reads each several times, and saving goes on."""
        copies = [
            FileExample(
                each.name,
                each.image,
                each.mask and Path(shutil.copy(each.mask, folder)),
                legend=each.legend,
                shapes=each.shapes,
            )
            for each in map(reviewed, self._pictures.scan().examples)
            if each.has_mask
        ]
        if not copies:
            raise InputError("there is nothing to learn from yet; save a mask first")
        return copies

    def _run(
        self, config: Config, examples: list[FileExample], copies: tempfile.TemporaryDirectory[str]
    ) -> None:
        try:
            if text := self._trained(config, examples):
                write_text(self.path, text)
                self._pictures.suggester = Suggester.learned(self.path)
        except (InputError, OSError) as error:
            self.status.problems.append(str(error))
        finally:
            copies.cleanup()
            masks = self._pictures.workspace.folder("mask")
            problems = [each.replace(copies.name, str(masks)) for each in self.status.problems]
            self.status = Status(problems=problems)

    def _trained(self, config: Config, examples: list[FileExample]) -> str | None:
        """The model's text, unless it was cancelled."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=_train, args=(config, examples, theirs, os.getpid()))
        child.start()
        theirs.close()
        try:
            while not self._cancelled.is_set():
                match ours.recv() if ours.poll(0.1) else None:
                    case (label, done, total):
                        self.status = replace(self.status, label=label, done=done, total=total)
                    case Failure(message):
                        self.status.problems.append(message)
                    case InputError() as error:
                        raise error
                    case str(text):
                        return text
            child.terminate()
            return None
        except EOFError:
            raise InputError("learning stopped, perhaps for lack of memory") from None
        finally:
            child.join(5)
            child.kill()
            ours.close()


@dataclass
class _Reporter(Monitor):
    pipe: Connection

    def track(self, items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
        self.pipe.send((label, 0, total))
        for done, item in enumerate(items, 1):
            self.pipe.send((label, done, total))
            yield item

    def fail(self, failure: Failure) -> None:
        self.pipe.send(Failure(failure.message))


def _train(config: Config, examples: list[FileExample], pipe: Connection, parent: int) -> None:
    follow(parent)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that its workers are ended too
    if hasattr(os, "nice"):
        os.nice(10)  # strokes come first
    try:
        with Workers(inner_threads=config.features == DEEP) as workers:
            start, classes = start_from(config), examples[0].classes
            outcome = Recipe(config, start, None, classes, workers, _Reporter(pipe)).train(examples)
        pipe.send(model_text(outcome.model))
    except InputError as error:
        pipe.send(error)

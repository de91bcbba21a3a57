"""The former loaders, as calls of `load`. Delete this module once nothing imports it."""

from pathlib import Path

from segcli.io.datasets.loader import EDITING, EXPORTING, Dataset, Needs, load, pair
from segcli.io.datasets.sources import Sources


def load_dataset(sources: Sources, kind: str | None = None, *, need_prompt: bool = True) -> Dataset:
    return load(sources, Needs.under(kind or "trimap", sources, may_simulate=not need_prompt))


def load_labelled(sources: Sources) -> Dataset:
    return load(sources, EXPORTING)


def load_pictures(sources: Sources) -> Dataset:
    return load(sources, Needs(required=[*sources.prompts]))


def gather_all(sources: Sources, like: Path | None = None, find: object = None) -> Dataset:
    return pair(sources, EDITING, like)

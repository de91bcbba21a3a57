"""Loading a folder as each command does."""

from segcli.batch.targets import pictures_to_cut
from segcli.io.datasets.loader import EXPORTING, Needs, load


def to_score(sources, kind="trimap", may_simulate=False):
    return load(sources, Needs.under(kind, sources, may_simulate=may_simulate))


def to_export(sources):
    return load(sources, EXPORTING)


def to_cut(sources, has_typed_prompt=False, needs_prompt=True):
    return pictures_to_cut(sources, has_typed_prompt, needs_prompt)


def to_teach(sources):
    return load(sources, Needs("classes", teaches_classifier=True))

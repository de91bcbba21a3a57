# type: ignore
# ruff: noqa
from functools import partial
from types import SimpleNamespace
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.classifiers.sam import Sam
from segcli.classifiers.probability_map import ProbabilityMap
from segcli.cues import registry
from segcli.errors import InputError

plain = PixelClassifier.maps


def maps(self, view, prompt=None, is_training_picture=False):
    if prompt is None:
        return plain(self, view)
    found = plain(self, view) if is_training_picture else self.maps_of_new(view)
    return SimpleNamespace(
        **vars(found), classes=self.classes, object_logits=partial(self.logits, view, prompt)
    )


PixelClassifier.maps = maps
Sam.maps = ProbabilityMap.maps = lambda self, view, prompt, **_: SimpleNamespace(
    object_logits=partial(self.logits, view, prompt)
)

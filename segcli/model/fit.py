"""A decoder together with what was learned for it. A model holds one for each kind of prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import convert, to_builtins

from segcli.arrays import UNKNOWN, Floats, Generator
from segcli.decoders.decoder import Decoder, Query
from segcli.decoders.segmentation import Segmentation
from segcli.imaging.copies import among
from segcli.imaging.fingerprint import Fingerprint, pixel_digest
from segcli.imaging.view import View
from segcli.learning.posteriors import Point, Product
from segcli.model.reviewer import Reviewer

_SAMPLES = 20


@dataclass(frozen=True, eq=False)
class Fit:
    """It has a posterior over the weights, and a temperature, for each of the decoder's stages."""

    decoder: Decoder
    posteriors: tuple[Product, ...]
    temperatures: tuple[float, ...]
    record: Mapping[str, Any] = field(default_factory=dict)
    """How it was trained: the config, the pictures and any certificate, as plain data."""
    small: "tuple[int, Fit] | None" = None
    """Up to so many open pixels, this other fit answers. Tiny objects need other, fewer cuts."""
    reviewer: Reviewer | None = None
    """With no prompt, it foresees each mask's loss and knows unfamiliar pictures."""

    @classmethod
    def at(cls, decoder: Decoder, weights: Sequence[Floats]) -> Self:
        """A fit whose weights are certain."""
        pairs = zip(decoder.stages, weights, strict=True)
        blocks = (np.split(each, [len(stage.unaries)]) for stage, each in pairs)
        posteriors = tuple(Product(tuple(map(Point, each))) for each in blocks)
        return cls(decoder, posteriors, (1.0,) * len(posteriors))

    def decode(self, query: Query, rng: Generator | None = None) -> Segmentation:
        if rng is None and self.is_random and not query.prompt.hints:
            query = replace(query, samples=self._samples)
        return self.decoder.decode(query, self.weights(rng), self.temperatures)

    @cached_property
    def _samples(self) -> list[list[Floats]]:
        """They are the same for every picture, so that a result depends on no order or worker."""
        rng = np.random.default_rng(0)
        return [self.weights(rng) for _ in range(_SAMPLES)]

    def for_query(self, query: Query) -> "Fit":
        if self.small and np.count_nonzero(query.marks == UNKNOWN) <= self.small[0]:
            return self.small[1]
        return self

    def for_decoder(self, decoder: Decoder, new: float = 1.0) -> Self:
        """Its mean weights, on stages that have other cues. A cue that it lacks weighs `new`."""
        weights = [
            np.array([self.weights_by_cue(index).get(cue, new) for cue in stage.cues])
            for index, stage in enumerate(decoder.stages)
        ]
        return replace(self.at(decoder, weights), record=self.record)

    @property
    def is_random(self) -> bool:
        return not isinstance(self.posteriors[0].parts[0], Point)

    def weights(self, rng: Generator | None = None) -> list[Floats]:
        """For each stage, the posterior's mean or, given a generator, a draw from it."""
        return [each.mean if rng is None else each.sample(rng) for each in self.posteriors]

    def weights_by_cue(self, stage: int) -> dict[str, float]:
        means = self.posteriors[stage].mean.tolist()
        return dict(zip(self.decoder.stages[stage].cues, means, strict=True))

    @property
    def seen(self) -> frozenset[str]:
        """The names of the pictures that taught these weights, or those that they started from."""
        return frozenset([*self.record.get("images", ()), *self.record.get("start_images", ())])

    @cached_property
    def fingerprints(self) -> list[Fingerprint]:
        """The fingerprints of the pictures that it has seen. Older files have only their names."""
        names = [{"name": name} for name in sorted(self.seen)]
        return convert(self.record.get("fingerprints", names), list[Fingerprint])

    def learned_from(self, name: str, view: View) -> tuple[str, ...]:
        """The picture's name if it taught these weights, or else those of its parts that did.

        A changed copy is known only under its old name, since it is slow to look for.
        """
        parts = tuple(sorted(each for each in self.seen if each.startswith(f"{name}@")))
        if view.image.is_lazy:
            return parts
        if name in self.seen:
            return (name,) if among([Fingerprint.of(name, view)], self.fingerprints) else parts
        alike = {
            e.pixels for e in self.fingerprints if view.image.is_stack or e.shape == view.shape
        }
        return (name,) if alike and pixel_digest(view) in alike else parts

    def having_seen(
        self, pictures: Sequence[Fingerprint], earlier: Sequence[Fingerprint] = ()
    ) -> Self:
        """Add pictures to its record. The `earlier` ones taught the weights it started from."""
        names = {
            key: sorted({*self.record.get(key, ()), *(each.name for each in added)})
            for key, added in {"images": pictures, "start_images": earlier}.items()
        }
        known = to_builtins(sorted({*self.fingerprints, *pictures, *earlier}))
        return self.recording(**names, fingerprints=known)

    def recording(self, **entries: Any) -> Self:
        return replace(self, record={**self.record, **entries})

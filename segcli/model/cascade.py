"""What a model does for one kind of prompt: a few cuts from coarse to fine, and their weights."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct, convert, to_builtins
from numpy.random import Generator

from segcli.arrays import UNKNOWN, Bytes, Floats
from segcli.cues.registry import EDGE_CUES, UNARY_CUES
from segcli.cues.scene import Detail, Scene
from segcli.errors import InputError
from segcli.imaging.fingerprint import Fingerprint
from segcli.learning.posteriors import Point, Product
from segcli.model.energy import Energy

Pixels = Annotated[int, Meta(ge=1, le=10**9)]
Share = Annotated[float, Meta(ge=0, le=1)]
LOOK = "look"
"""The name of the learned look, as an appearance model and as a cue."""


@dataclass(frozen=True)
class Stage:
    """The cues of one cut, by name, and where it is made."""

    unaries: tuple[str, ...]
    edges: tuple[str, ...]
    pixels: int
    """A larger scene is shrunk to this many."""
    band: float | None = None
    """How far the boundary may move, as a share of the scene's side. None: anywhere open."""
    detail: Detail = field(default_factory=Detail)

    @property
    def cues(self) -> tuple[str, ...]:
        """In the order of the weights."""
        return self.unaries + self.edges

    def energy(self, scene: Scene) -> Energy:
        unaries = [UNARY_CUES[name](scene) for name in self.unaries]
        return Energy.of(scene.grid, unaries, [EDGE_CUES[name](scene) for name in self.edges])


class Settings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Whatever else changes a mask. docs/models.md explains each."""

    margin: Share
    tile: Pixels
    tile_overlap: Pixels
    tile_band: Pixels
    marked_islands_only: bool
    stroke_pull: Annotated[float, Meta(gt=0, le=1e3)] | None = None


@dataclass(frozen=True, eq=False)
class Cascade:
    stages: tuple[Stage, ...]
    settings: Settings
    appearance: str | None = None
    """Which of the model's appearance models gives the scene its logits."""

    @property
    def first_decisive(self) -> int:
        """The last stage to see every open pixel. Those before it only advise."""
        return max(index for index, stage in enumerate(self.stages) if stage.band is None)

    @property
    def has_look(self) -> bool:
        """A model that holds several looks calls the older ones `look:box` and the like."""
        return str(self.appearance).partition(":")[0] == LOOK

    def with_look(self) -> Self:
        return replace(self.with_cues([LOOK]), appearance=LOOK)

    def without_look(self) -> Self:
        kept = (replace(s, unaries=tuple(c for c in s.unaries if c != LOOK)) for s in self.stages)
        return replace(self, stages=tuple(kept), appearance=None)

    def with_cues(self, names: Sequence[str]) -> Self:
        """Every stage weighs these too."""
        known = UNARY_CUES | EDGE_CUES
        for name in set(names) - known.keys():
            raise InputError(f"there is no cue {name!r}; the cues are {', '.join(sorted(known))}")

        def more(own: tuple[str, ...], sort: Collection[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys([*own, *(name for name in names if name in sort)]))

        stages = (
            replace(each, unaries=more(each.unaries, UNARY_CUES), edges=more(each.edges, EDGE_CUES))
            for each in self.stages
        )
        return replace(self, stages=tuple(stages))


@dataclass(frozen=True, eq=False)
class Fit:
    """A cascade with what was learned for it: a posterior and a temperature for each stage."""

    cascade: Cascade
    posteriors: tuple[Product, ...]
    temperatures: tuple[float, ...]
    record: Mapping[str, Any] = field(default_factory=dict)
    """How it was trained: the config, the images and the certificate, as plain data."""
    small: "tuple[int, Fit] | None" = None
    """Up to so many open pixels, this other fit answers. Tiny objects need other, fewer cuts."""

    def for_marks(self, marks: Bytes) -> "Fit":
        if self.small and np.count_nonzero(marks == UNKNOWN) <= self.small[0]:
            return self.small[1]
        return self

    @property
    def is_random(self) -> bool:
        return not isinstance(self.posteriors[0].parts[0], Point)

    @property
    def seen(self) -> frozenset[str]:
        """The names of the images behind these weights, or behind those they started from."""
        return frozenset([*self.record.get("images", ()), *self.record.get("start_images", ())])

    @property
    def fingerprints(self) -> list[Fingerprint]:
        """Of the same images."""
        names = [{"name": name} for name in sorted(self.seen)]
        return convert(self.record.get("fingerprints", names), list[Fingerprint])

    def having_seen(
        self, pictures: Sequence[Fingerprint], earlier: Sequence[Fingerprint] = ()
    ) -> Self:
        """With these on its record too. `earlier` are those behind its starting weights."""
        names = {
            key: sorted({*self.record.get(key, ()), *(each.name for each in added)})
            for key, added in {"images": pictures, "start_images": earlier}.items()
        }
        known = to_builtins(sorted({*self.fingerprints, *pictures, *earlier}))
        return replace(self, record={**self.record, **names, "fingerprints": known})

    def weights(self, rng: Generator | None = None) -> list[Floats]:
        """For each stage, the posterior's mean or, given a generator, a draw from it."""
        return [each.mean if rng is None else each.sample(rng) for each in self.posteriors]

    def for_cascade(self, cascade: Cascade, new: float = 1.0) -> Self:
        """Its mean weights on stages that have other cues. A cue that it lacks weighs `new`."""
        known = map(self.weights_by_cue, range(len(cascade.stages)))
        means = (
            [w.get(cue, new) for cue in s.cues] for w, s in zip(known, cascade.stages, strict=True)
        )
        points = tuple(Product((Point(np.array(mean)),)) for mean in means)
        return replace(self, cascade=cascade, posteriors=points, small=None)

    def weights_by_cue(self, stage: int) -> dict[str, float]:
        means = self.posteriors[stage].mean.tolist()
        return dict(zip(self.cascade.stages[stage].cues, means, strict=True))

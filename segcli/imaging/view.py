"""A picture at one size, with what has been computed from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from segcli.arrays import Bools, Picture, Shape
from segcli.imaging.image import Image
from segcli.imaging.resize import resize_mask, resize_picture

Function = TypeVar("Function", bound=Callable[..., Any])


def cached(compute: Function) -> Function:
    """Keep a function's result in the `cache` of its first argument, for as long as that lives."""

    @wraps(compute)
    def look_up(owner: Any, *others: Hashable) -> Any:
        if (key := (compute, *others)) not in owner.cache:
            owner.cache[key] = compute(owner, *others)
        return owner.cache[key]

    return cast(Function, look_up)


@dataclass(frozen=True, eq=False)
class View:
    """Its cache holds what depends on the pixels alone, and so serves every prompt."""

    picture: Picture
    """In 8-bit RGB, for the cues and the screen."""
    source: Image | None = field(default=None, repr=False)
    """What it was made from, which may be deeper and larger."""
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> Shape:
        return self.picture.shape[:2]

    @cached_property
    def image(self) -> Image:
        return self.source or Image(self.picture)

    @cached_property
    def valid(self) -> Bools | None:
        """(height, width): False on no-data, NaN and transparent pixels. None if all are data."""
        return None if self.image.valid is None else resize_mask(self.image.valid, self.shape)

    def scaled(self, shape: Shape) -> "View":
        return self if shape == self.shape else _scaled(self, shape)


@cached
def _scaled(view: View, shape: Shape) -> View:
    return View(resize_picture(view.picture, shape), view.image)

"""A picture at one size, with what has been computed from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

from segcli.arrays import Picture, Shape
from segcli.imaging.resize import resize_picture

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
    original: NDArray[Any] | None = field(default=None, repr=False)
    """The (height, width, 1 or 3) values that it was made from, if it lost depth or size."""
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> Shape:
        return self.picture.shape[:2]

    @property
    def values(self) -> NDArray[Any]:
        return self.picture if self.original is None else self.original

    def scaled(self, shape: Shape) -> "View":
        return self if shape == self.shape else _scaled(self, shape)


@cached
def _scaled(view: View, shape: Shape) -> View:
    return View(resize_picture(view.picture, shape), view.values)

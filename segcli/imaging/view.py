"""A picture at one size, with what has been computed from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from segcli.arrays import Picture, Shape
from segcli.imaging.resize import resize_picture

T = TypeVar("T")
Owner = TypeVar("Owner", bound="HasCache")
Arguments = ParamSpec("Arguments")


class HasCache(Protocol):
    @property
    def cache(self) -> dict[Hashable, Any]: ...


def cached(
    compute: Callable[Concatenate[Owner, Arguments], T],
) -> Callable[Concatenate[Owner, Arguments], T]:
    """Keep a function's result in the cache of its first argument, for as long as that lives."""

    @wraps(compute)
    def look_up(owner: Owner, /, *args: Arguments.args, **named: Arguments.kwargs) -> T:
        key = (compute, *args, *named.items())
        if key not in owner.cache:
            owner.cache[key] = compute(owner, *args, **named)
        result: T = owner.cache[key]
        return result

    return look_up


@dataclass(frozen=True, eq=False)
class View:
    """Its cache holds what depends on the pixels alone, and so serves every prompt."""

    picture: Picture
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> Shape:
        return self.picture.shape[:2]

    def scaled(self, shape: Shape) -> "View":
        return self if shape == self.shape else _scaled(self, shape)


@cached
def _scaled(view: View, shape: Shape) -> View:
    return View(resize_picture(view.picture, shape))

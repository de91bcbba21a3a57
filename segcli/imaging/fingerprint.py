"""Knowing a picture again, without keeping it. Saved models hold these, so they never change."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct
from PIL import Image

from segcli.arrays import Picture
from segcli.imaging.resize import resize

_Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
_SIDE, _MOST_DIFFERENT = 16, 0.3


class Fingerprint(Struct, frozen=True, order=True, omit_defaults=True):
    """Older models recorded the name alone."""

    name: str
    pixels: _Hex = ""
    """A digest of them, which is the same in any file format that loses nothing."""
    slopes: _Hex = ""
    """Where a thumbnail brightens to the right, as bits. Resizing or a JPEG changes few."""

    @classmethod
    def of(cls, name: str, picture: Picture) -> Self:
        digest = hashlib.sha256(np.ascontiguousarray(picture).data)
        thumbnail = resize(np.asarray(Image.fromarray(picture).convert("L")), (_SIDE, _SIDE + 1))
        slopes = np.packbits(np.diff(thumbnail) > 0.25)
        return cls(name, digest.hexdigest()[:32], slopes.tobytes().hex())

    def resembles(self, other: Self) -> bool:
        """So may two frames from a fixed camera, and so this counts only beside the name."""
        if not (self.slopes and other.slopes):
            return True
        ours, theirs = int(self.slopes, 16), int(other.slopes, 16)
        return (ours ^ theirs).bit_count() < _MOST_DIFFERENT * (ours | theirs).bit_count()


def among(pictures: Iterable[Fingerprint], known: Iterable[Fingerprint]) -> list[Fingerprint]:
    """Those that have a known picture's pixels, or have its name and resemble it."""
    namesakes = defaultdict(list)
    for each in known:
        namesakes[each.name].append(each)
    digests = {each.pixels for group in namesakes.values() for each in group}
    return [
        each
        for each in pictures
        if each.pixels in digests or any(map(each.resembles, namesakes.get(each.name, ())))
    ]

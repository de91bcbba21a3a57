"""An image file opened to change some of its pixels, and to be saved in the form that it had."""

import io
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin

from segcli.arrays import Bytes, Shape
from segcli.io.images import tiff
from segcli.io.images.calibration import PLACE_TAGS
from segcli.io.images.decoding import opened
from segcli.io.images.raster import upright

_LOSSLESS: dict[str | None, dict[str, Any]] = {
    "GIF": {"optimize": False},
    "WEBP": {"lossless": True, "exact": True},
    "JPEG": {"quality": 100, "subsampling": 0},  # This is as near to lossless as JPEG comes.
}
_NO_DATA_TAG, _ORIENTATION_TAG = 42113, 274


class Stored(ABC):
    array: NDArray[Any]
    """It is (height, width) or (height, width, channels), as the file holds it."""
    palette: Bytes | None = None
    """It is (colours, 3), where the array holds indices."""
    orientation: object = None

    @property
    def pixels(self) -> NDArray[Any]:
        """Return the array turned as a viewer shows it. Writing to this changes the array."""
        return upright(self.array, self.orientation)

    def is_like(self, other: "Stored") -> bool:
        """Tell whether the same pixel means the same in both."""
        forms = [(each.array.dtype, each.array.shape[2:]) for each in (self, other)]
        return forms[0] == forms[1] and np.array_equal(self.palette, other.palette)  # type: ignore[arg-type]

    def start_afresh(self, shape: Shape, pixel: NDArray[Any]) -> None:
        """Keep only its form, for another picture."""
        self.array = np.full((*shape, *self.array.shape[2:]), pixel, self.array.dtype)
        self.orientation = None

    @abstractmethod
    def encoded(self) -> bytes: ...


def open_stored(path: Path) -> Stored:
    """Errors give the cause alone: call it inside `naming`."""
    with opened(path) as file:
        reader = _Tiff if tiff.is_tiff(file) else _Other
        file.seek(0)
        return reader(io.BytesIO(file.read()))


class _Other(Stored):
    def __init__(self, file: io.BytesIO) -> None:
        image = Image.open(file)
        self.array, self._format = np.array(image), image.format
        self.orientation = image.getexif().get(ExifTags.Base.Orientation)
        if image.mode == "P":
            self.palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
        kept = ("transparency", "dpi", "icc_profile", "exif")
        self._options = {key: image.info[key] for key in kept if key in image.info}
        self._options["pnginfo"] = texts = PngImagePlugin.PngInfo()
        for key, text in getattr(image, "text", {}).items():
            if key != "segcli":
                texts.add_text(key, text)

    def start_afresh(self, shape: Shape, pixel: NDArray[Any]) -> None:
        super().start_afresh(shape, pixel)
        self._options = {k: v for k, v in self._options.items() if k == "transparency"}

    def encoded(self) -> bytes:
        image, file = Image.fromarray(self.array), io.BytesIO()
        if self.palette is not None:
            image.putpalette(self.palette.tobytes())
        image.save(file, self._format, **self._options, **_LOSSLESS.get(self._format, {}))
        return file.getvalue()


class _Tiff(Stored):
    def __init__(self, file: io.BytesIO) -> None:
        import tifffile

        with tifffile.TiffFile(file) as parsed:
            page: Any = parsed.pages.first
            array = page.asarray()
            self.array = np.moveaxis(array, 0, -1) if page.axes.startswith("S") else array
            self.orientation = page.tags.valueof(_ORIENTATION_TAG)
            if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
                self.palette = (page.colormap.T >> 8).astype(np.uint8)
            self._form = {
                "byteorder": parsed.byteorder,
                "photometric": page.photometric,
                "extrasamples": page.extrasamples,
                "compression": page.compression if page.compression in (1, 5, 32773) else "zlib",
                "colormap": page.colormap,
            }
            tags = (page.tags.get(code) for code in (*PLACE_TAGS, _NO_DATA_TAG, _ORIENTATION_TAG))
            self._own = {
                "description": page.description or None,
                "resolution": page.resolution,
                "resolutionunit": page.resolutionunit,
                "extratags": [tag.astuple() for tag in tags if tag],
            }

    def start_afresh(self, shape: Shape, pixel: NDArray[Any]) -> None:
        super().start_afresh(shape, pixel)
        self._own = {}

    def encoded(self) -> bytes:
        import tifffile

        file, form = io.BytesIO(), self._form
        if self.palette is not None and (self.palette != form["colormap"].T >> 8).any():
            form = form | {"colormap": self.palette.T * np.uint16(257)}
        tifffile.imwrite(file, self.array, metadata=None, **form, **self._own)
        return file.getvalue()

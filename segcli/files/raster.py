"""Image files as the numbers that they store: upright, at full depth, not yet interpreted."""

import io
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from segcli.errors import InputError

MAX_MEGAPIXELS = 250
ENDINGS = frozenset({".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
_STACK = "it holds a stack of pictures or channels; save one grey or RGB picture a file"

# Pillow's own limit is lower than ours, which `_check_size` applies instead.
Image.MAX_IMAGE_PIXELS = None
# It also warns of damaged metadata that we never use; damaged pixels raise.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True, eq=False)
class Raster:
    """`values` is (height, width) or (height, width, 3), in the file's own number type."""

    values: NDArray[Any]
    alpha: NDArray[Any] | None = None  # only where it varies
    palette: NDArray[np.uint8] | None = None  # (256, 3), where `values` are indices
    lossy: bool = False
    profile: bytes | None = None  # ICC, of RGB values


def read_raster(path: Path) -> Raster:
    """The first frame of an image. Errors give the cause alone: call it inside `naming`."""
    with path.open("rb") as file:
        try:
            return _decode(file)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # decoders raise a dozen types on damaged data
            raise InputError(
                f"the image is damaged, cut short or of a rare kind ({error})"
            ) from error


def full_scale(top: float) -> int:
    """White, in the shallowest usual bit depth that holds `top`: 12 bits are stored in 16."""
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if top < 2**bits), int(top))


def rescale(values: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    """Map `black`..`white` to 0..255."""
    scaled = np.subtract(values, black, dtype=np.result_type(values, np.float32))
    scaled *= 255 / (white - black)
    scaled += 0.5
    result: NDArray[np.uint8] = np.clip(scaled, 0, 255, out=scaled).astype(np.uint8)
    return result


def _decode(file: BinaryIO) -> Raster:
    head = file.read(2)
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        if head in (b"II", b"MM"):
            return _scientific_tiff(file)
        cause = "not a readable JPEG, PNG, BMP, TIFF or WebP image" if head else "the file is empty"
        raise InputError(cause) from None
    _check_size(*image.size)
    if _is_stack(image):
        raise InputError(_STACK)
    if _pillow_scrambles(image):
        return _scientific_tiff(file)
    lossy = _is_lossy(image, file)
    deep = image.mode in ("RGB", "RGBA") and ";16" in _raw_mode(image) and image.format != "BMP"
    image.load()  # turns a TIFF upright, and drops its orientation tag
    orientation = _orientation(image)
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
    if image.mode == "P":
        return _indexed(image, orientation)
    values = np.asarray(image if deep else _grey_or_rgb(image))
    if deep:
        values = values.astype(np.uint16) << 8 | _low_bytes(file)
    return Raster(*_split_alpha(_upright(values, orientation)), lossy=lossy, profile=profile)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 10**6:
        raise InputError(f"{width}×{height} is over the limit of {MAX_MEGAPIXELS} megapixels")


def _is_stack(image: Image.Image) -> bool:
    """A second page of the same size is more data; a smaller one is only a preview."""
    if image.format != "TIFF" or not getattr(image, "is_animated", False):
        return False
    size = image.size
    image.seek(1)
    same = image.size == size
    image.seek(0)
    return same


def _pillow_scrambles(image: ImageFile.ImageFile) -> bool:
    """16-bit colour in planes, unsigned 32-bit, and compressed big-endian signed or float data."""
    if image.format != "TIFF":
        return False
    tags, mode = image.getexif(), _raw_mode(image)
    in_planes = image.mode.startswith("RGB") and tags.get(ExifTags.Base.PlanarConfiguration) == 2
    is_deep = int(np.max(tags.get(ExifTags.Base.BitsPerSample, 1))) > 8
    is_swapped = mode.endswith(("BS", "BF")) and image.info["compression"] != "raw"
    return (in_planes and is_deep) or mode == "I;32N" or is_swapped


def _is_lossy(image: Image.Image, file: BinaryIO) -> bool:
    if image.format == "WEBP":
        file.seek(0)
        return b"VP8L" not in file.read()  # the name of the lossless chunk
    return image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression"))


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError):  # viewers show a photo with damaged EXIF as it is stored
        return None


def _upright(values: NDArray[Any], orientation: object) -> NDArray[Any]:
    if orientation in (3, 4, 6, 7):
        values = values[::-1]
    if orientation in (2, 3, 7, 8):
        values = values[:, ::-1]
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    return values


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        srgb = ImageCms.createProfile("sRGB")
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    if image.mode in ("L", "LA", "RGB", "RGBA", "F") or image.mode.startswith("I"):
        return image
    return image.convert({"1": "L", "PA": "RGBA"}.get(image.mode, "RGB"))


def _indexed(image: Image.Image, orientation: object) -> Raster:
    palette = np.zeros((256, 3), np.uint8)
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    palette[: len(colours)] = colours
    alpha = None
    if image.has_transparency_data:
        _, alpha = _split_alpha(_upright(np.asarray(image.convert("RGBA")), orientation))
    return Raster(_upright(np.asarray(image), orientation), alpha, palette)


def _split_alpha(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
    if values.ndim == 2 or values.shape[2] == 3:
        return values, None
    colour, alpha = values[..., 0] if values.shape[2] == 2 else values[..., :3], values[..., -1]
    return colour, alpha if alpha.min() < alpha.max() else None


def _raw_mode(image: ImageFile.ImageFile) -> str:
    arguments = image.tile[0].args if image.tile else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _low_bytes(file: BinaryIO) -> NDArray[np.uint8]:
    """What Pillow drops of 16-bit colour: it keeps the other byte if told the other byte order."""
    image = Image.open(file, formats=_FORMATS)
    mode = _raw_mode(image)
    if mode == "LA;16B":  # has no twin of the other order, but its four bytes read as RGBA
        image.tile = [image.tile[0]._replace(args="RGBA")]
        return np.asarray(image)[..., [1, 1, 1, 3]]
    big_endian = mode.endswith("B") or (mode.endswith("N") and sys.byteorder == "big")
    swapped = mode[:-1] + ("L" if big_endian else "B")
    image.tile = [
        tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
        for tile in image.tile
    ]
    return np.asarray(image)


def _scientific_tiff(file: BinaryIO) -> Raster:
    """What Pillow has no mode for, such as float RGB and float64."""
    import tifffile

    tifffile.logger().disabled = True  # it logs what it then raises
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        _check_size(page.imagewidth, page.imagelength)
        if page.samplesperpixel > 4 or tiff.series[0].size > page.size or page.imagedepth > 1:
            raise InputError(_STACK)
        values = page.asarray()
        if page.axes.startswith("S"):
            values = np.moveaxis(values, 0, -1)
        return Raster(*_split_alpha(_upright(values, page.tags.valueof("Orientation"))))

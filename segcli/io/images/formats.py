"""The registry of picture formats. The command line imports it, so it imports nothing heavy.

A new format takes one line in `FORMATS` and, unless Pillow reads it, one module in this package.
That module has a function `read(file)`, which returns a `Raster`, or a `Source` if the format can
be read in parts, or None if the file is in another format. An OME-Zarr is a folder, and is given
by its path. tests/conformance/test_image_formats.py checks every registered format.
"""

from pathlib import Path
from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    """The name of the module that reads it."""
    endings: str
    """Its file endings, in lower case and separated by spaces."""


# Pillow's formats have Pillow's names, and it tries them in this order. The commonest come first,
# since it loads all its other plug-ins to try a rare one. TGA comes last, as it has no signature.
FORMATS = {
    "TIFF": Format("tiff", ".tif .tiff .btf .tf2 .tf8 .gtif .gtiff"),
    "JPEG": Format("pillow", ".jpg .jpeg .jfif .jpe .jif .jfi .mpo"),
    "PNG": Format("pillow", ".png .apng"),
    "BMP": Format("pillow", ".bmp"),
    "GIF": Format("pillow", ".gif"),
    "PPM": Format("pillow", ".pbm .pgm .ppm .pnm .pfm"),
    "WEBP": Format("pillow", ".webp"),
    "AVIF": Format("pillow", ".avif .avifs"),
    "JPEG2000": Format("pillow", ".jp2 .j2k .j2c .jpc .jpf .jpx"),
    "PSD": Format("pillow", ".psd"),
    "QOI": Format("pillow", ".qoi"),
    "DDS": Format("pillow", ".dds"),
    "DIB": Format("pillow", ".dib"),
    "PCX": Format("pillow", ".pcx"),
    "SGI": Format("pillow", ".sgi .rgb .rgba .bw"),
    "SUN": Format("pillow", ".ras"),
    "TGA": Format("pillow", ".tga"),
    "NIFTI": Format("nifti", ".nii .nii.gz"),
    "ZARR": Format("ome_zarr", ".zarr"),
}

READERS = {ending: each.reader for each in FORMATS.values() for ending in each.endings.split()}
ENDINGS = frozenset(READERS)

USUAL_ENDINGS = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
"""These win over a file of the same stem, such as `a.psd`. The editor's folders rely on the set."""

JPEG_ENDINGS, TIFF_ENDINGS = (".jpg", ".jpeg"), (".tif", ".tiff")
"""An output with one of these endings is written as a JPEG or a TIFF."""
NIFTI_ENDING = ".nii.gz"

_KNOWN_ENDINGS = """
    .3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .gpr .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef
    .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f .heic .heif .hif .exr .hdr .jxl .jxr .kra .ora .pam .psb
    .xcf .czi .dcm .dm3 .dm4 .fit .fits .h5 .hdf5 .ims .lif .lsm .mrc .nd2 .ndpi .oib .oir .svs
    .vsi
"""
UNREAD_ENDINGS = frozenset(_KNOWN_ENDINGS.split()) - ENDINGS
"""These files are pictures that no format reads, so they must not be passed over in silence."""


def ending_of(path: Path) -> str:
    """In lower case. That of a packed NIfTI file has two parts."""
    return NIFTI_ENDING if path.name.lower().endswith(NIFTI_ENDING) else path.suffix.lower()


def stem_of(path: Path) -> str:
    """`a.png`, `a.ome.tif` and `a.nii.gz` are all called `a`."""
    stem = path.name[: len(path.name) - len(ending_of(path))]
    return stem[:-4] if stem[1:].lower().endswith(".ome") else stem


def is_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr" and path.is_dir()


def is_folder(path: Path) -> bool:
    """Whether it is a folder of pictures, and not one picture."""
    return path.is_dir() and not is_zarr(path)

"""Which files are pictures, by their endings."""

# The commonest come first, since Pillow loads all its other readers to try a rare one.
# TGA comes last, having no signature.
FORMATS = {
    "JPEG": ".jpg .jpeg .jfif .jpe .jif .jfi .mpo",
    "PNG": ".png .apng",
    "BMP": ".bmp",
    "GIF": ".gif",
    "PPM": ".pbm .pgm .ppm .pnm .pfm",
    "TIFF": ".tif .tiff .btf .tf2 .tf8",
    "WEBP": ".webp",
    "AVIF": ".avif .avifs",
    "JPEG2000": ".jp2 .j2k .j2c .jpc .jpf .jpx",
    "PSD": ".psd",
    "QOI": ".qoi",
    "DDS": ".dds",
    "DIB": ".dib",
    "PCX": ".pcx",
    "SGI": ".sgi .rgb .rgba .bw",
    "SUN": ".ras",
    "TGA": ".tga",
}
"""By Pillow's name for each."""

ENDINGS = frozenset(" ".join(FORMATS.values()).split())

USUAL_ENDINGS = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
"""These outrank a namesake such as `a.psd`. The editor's folders rely on this set not changing."""

JPEG_ENDINGS, TIFF_ENDINGS = (".jpg", ".jpeg"), (".tif", ".tiff")
"""Those that make an output a JPEG or a TIFF."""

_CAMERAS = ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .kdc .mrw .nef .nrw .orf .pef .raf .raw .rw2"
_CAMERAS += " .dcr .fff .gpr .mef .mos .rwl .sr2 .srf .srw .x3f .heic .heif .hif"
_INSTRUMENTS = ".czi .dcm .dm3 .dm4 .fit .fits .h5 .hdf5 .ims .lif .lsm .mrc .nd2 .ndpi .nii .oib"
_INSTRUMENTS += " .oir .svs .vsi"
_OTHERS = ".exr .hdr .jxl .jxr .kra .ora .pam .psb .xcf"
UNREAD_ENDINGS = frozenset(f"{_CAMERAS} {_INSTRUMENTS} {_OTHERS}".split())
"""Pictures that segcli cannot read, and must not pass over in silence."""

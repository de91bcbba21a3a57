"""The names that have a meaning in a data folder."""

from pathlib import Path

ASIDE = "replaced-by-segcli"
"""Files that were in an output's way are moved to this folder beside it."""
EDITS = "edits"
"""The editor's own folder in a data folder."""
LEARNED = Path(EDITS, "model", "learned.json")
"""The model that the editor has learned there."""
FORMER_NAMES = Path(EDITS, "classes", "former-names.json")
"""The names that its classes had before the editor renamed them."""
SETTLED = Path(EDITS, "classes", "settled.json")
"""What its labels meant when they were first drawn on."""
AUDIT = Path(EDITS, "audit")
"""The random sample that was drawn from its pictures, to be checked."""

# Our own names come first, then GrabCut's as published and as mirrored, VOC's and nnU-Net's.
LAYOUTS = {
    "images": ("images", "data_GT", "data", "JPEGImages", "imagesTr"),
    "masks": ("masks", "boundary_GT", "segmentation", "labelsTr"),
    "trimaps": ("trimaps", "boundary_GT_lasso", "lasso"),
    "boxes": ("boxes", "boxes.csv", "boxes.json", "boundary_GT_rect", "rect"),
    "scribbles": ("scribbles",),
    "priors": ("priors",),
}

PARTS = {
    "mask": "masks",
    "trimap": "trimaps",
    "box": "boxes",
    "scribbles": "scribbles",
    "prior": "priors",
}
"""For masks and each kind of prompt, the field of `Sources` that says where they are."""


def history_file(root: Path, name: str) -> Path:
    return root / EDITS / f"{name}.json"

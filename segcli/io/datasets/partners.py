"""Former names of what is now in `pairing`. Delete this module once nothing imports it."""

from collections.abc import Collection
from pathlib import Path

from segcli.io.datasets import pairing
from segcli.io.datasets.folders import Pictures

Partners = pairing.Paired
find_partners, has_partners = pairing.find_paired, pairing.holds_labels
data_set, format_folder = pairing.data_set, pairing.format_folder
in_coco_files, in_table = pairing.in_coco_files, pairing.in_table


def in_folder(
    pictures: Pictures, root: Path, part: str, endings: Collection[str], like: Path | None = None
) -> Partners:
    return pairing.in_folder(pictures, root, part, endings)

from pathlib import Path

from PIL import Image

from segcli.imaging.instances import number_map
from segcli.io.object_record import read_record
from tests.scenes import SHAPE, pair

SAVED = Path(__file__).with_name("two-boxes.png")  # predicted from `pair`, and never made again


def test_a_saved_mask_gives_its_objects():
    record = read_record(SAVED)
    assert record.are_boxed and record.listed == ("plum", "lime", "fig")
    assert [each.label for each in record.objects] == ["fig", "plum"]
    assert (number_map(record.objects, SHAPE) == pair()[1]).all()


def test_a_mask_that_was_saved_again_gives_none(tmp_path):
    Image.open(SAVED).save(tmp_path / "a.png")
    assert read_record(tmp_path / "a.png") is None

import numpy as np
import pytest

from segcli.arrays import VOID
from segcli.imaging.basins import basins
from segcli.imaging.zones import (
    BORDER,
    CONTACT,
    CORE,
    FAR,
    INNER,
    NEAR,
    OUTER,
    ObjectMaps,
    class_probabilities,
    zone_count,
    zones_of,
)


def row_of(*runs):
    """Stripes that fill the picture's height, as (value, width) pairs."""
    return np.tile(np.repeat(*zip(*runs, strict=True)), (3, 1))


def test_an_object_is_divided_from_its_border_to_its_core():
    numbers = row_of((0, 4), (7, 11), (0, 4))
    half = [FAR, NEAR, NEAR, NEAR, BORDER, OUTER, INNER, INNER, CORE]
    assert zones_of(np.uint8(numbers > 0), numbers)[1].tolist() == [*half, CORE, *half[::-1]]


def test_both_objects_have_a_contact_and_their_own_classes():
    numbers = row_of((1, 6), (2, 6))
    zones = zones_of(np.uint8(numbers), numbers)[1]
    assert zones[:6].tolist() == [CORE, CORE, INNER, INNER, CONTACT, CONTACT]
    assert zones[6:].tolist() == [CONTACT, CONTACT, INNER + 2, INNER + 2, CORE + 2, CORE + 2]


def test_void_and_crowds_have_no_zone():
    classes, numbers = np.uint8(row_of((1, 5), (VOID, 2), (1, 3))), row_of((1, 5), (0, 5))
    assert (zones_of(classes, numbers)[1] == VOID).tolist() == [False] * 5 + [True] * 5


def test_the_rims_probability_is_shared_as_the_deep_zones_is():
    zones = np.float32([0.1, 0.1, 0.1, 0.2, 0.1, 0.2, 0.1, 0.1, 0])[:, None]
    assert len(zones) == zone_count(3)
    assert class_probabilities(zones)[:, 0] == pytest.approx([0.2, 0.6, 0.2])
    assert ObjectMaps.of(zones).foreground == pytest.approx([0.8])


def test_each_pixel_climbs_to_its_peak_and_a_flat_top_is_one():
    height = np.float32([[1, 3, 3, 3, 2, 1, 4, 5, 9, 1]])
    numbers, count = basins(height, height < 9)
    assert (numbers.tolist(), count) == ([[1, 1, 1, 1, 1, 2, 2, 2, 0, 3]], 3)

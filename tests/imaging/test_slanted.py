"""Long slanted objects list their pixels, and must act as their masks would."""

import tracemalloc

import numpy as np
import pytest
import shapely
from pycocotools import mask as coco

from segcli.imaging.covers import Sparse
from segcli.imaging.instances import Instance, instances_in, merged, number_map, separated
from segcli.imaging.labels import Labels
from segcli.imaging.numbered import Numbered, numbered
from segcli.imaging.polygons import filled, outlines
from segcli.io.formats import run_lengths
from segcli.io.formats.outlines import traced
from segcli.io.formats.shapes import Canvas
from segcli.io.images.encoding import png
from segcli.io.object_record import ObjectRecord, read_record, with_record

SHAPE = (200, 260)


def fibres(seed, shape=SHAPE, count=3):
    """Ragged lines that cross each other, and in a stack pass through its slices too."""
    rng, numbers = np.random.default_rng(seed), np.zeros(shape, np.int32)
    for number in range(1, count + 1):
        ends = np.array([rng.permutation([0, side - 1]) for side in shape]) * rng.uniform(0.8, 1)
        line = np.linspace(*ends.T, 4 * max(shape))
        places = (line + rng.normal(0, 0.7, line.shape)).round().clip(0, np.subtract(shape, 1))
        numbers[*places.astype(int).T] = number
    return numbers


def listed(numbers):
    objects = [each for _, each in instances_in(numbers)]
    assert all(isinstance(each.cover, Sparse) for each in objects)
    return objects


def as_mask(each):
    return Instance(each.pixels, each.top, each.left, front=each.front)


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert one.area == other.area and np.array_equal(one.pixels, other.pixels)
        assert one.window == other.window or not one.area


@pytest.mark.parametrize("shape", [SHAPE, (30, 40, 50)])
@pytest.mark.parametrize("seed", range(3))
def test_each_operation_gives_what_it_gives_for_the_mask(seed, shape):
    numbers, rng = fibres(seed, shape), np.random.default_rng(seed)
    objects = listed(numbers) + listed(fibres(seed + 9, shape))
    masks = [*map(as_mask, objects)]
    assert np.array_equal(number_map(objects[:3], shape), numbers)
    assert_same(Numbered.of(numbers, [*"abc"]), objects[:3])
    assert_same(separated(objects, shape), separated(masks, shape))
    assert merged(objects).area == np.count_nonzero(number_map(masks, shape))
    window = tuple(slice(side // 4, side // 2) for side in shape)
    assert_same(*([each.within(window) for each in own] for own in (objects, masks)))
    for kept in rng.random(shape) < 0.5, np.zeros(shape, bool):
        assert_same(*([e.cut_to(kept[e.window]) for e in own] for own in (objects, masks)))


@pytest.mark.parametrize("shape", [SHAPE, (30, 40, 50)])
def test_outlines_cover_exactly_the_pixels_of_each_slice(shape):
    numbers = fibres(0, shape)
    drawn, (y, x) = np.zeros_like(numbers), np.indices(shape[-2:]) + 0.5
    for each in traced(Numbered.of(numbers, [*"abc"])):
        found = shapely.MultiPolygon([(rings[0], rings[1:]) for rings in each.polygons])
        assert found.is_valid
        (drawn if each.z is None else drawn[each.z])[shapely.contains_xy(found, x, y)] = each.number
    assert np.array_equal(drawn, numbers)


def test_files_give_them_back(tmp_path):
    objects = listed(numbers := fibres(0))
    encoded = [run_lengths.encode(each, SHAPE) for each in objects]
    for number, each in enumerate(encoded, 1):
        expected = coco.encode(np.asfortranarray(numbers == number, np.uint8))
        assert each["counts"] == expected["counts"].decode()
    assert_same([run_lengths.decode(each["counts"], Canvas(SHAPE)) for each in encoded], objects)
    assert_same([filled(outlines(each), SHAPE) for each in objects], objects)
    (tmp_path / "a.png").write_bytes(with_record(png(np.uint8(numbers)), ObjectRecord(objects)))
    assert_same(read_record(tmp_path / "a.png").objects, objects)


def test_memory_follows_their_area_and_not_their_bounds():
    numbers, rows = np.zeros((1000, 2000), np.int32), np.arange(1000)
    for number in range(1, 301):
        numbers[rows, rows + 3 * number] = number
    tracemalloc.start()
    labels = Labels.of(np.uint8(numbers > 0), (), listed(numbers))
    found = numbered(labels.all_objects, numbers.shape)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found.numbers, numbers) and peak < 60e6  # Their bounds are 300e6 pixels.

"""What is written here for speed gives what the libraries give, which saved models rely on."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from segcli.imaging.colour import lab, lab_at
from segcli.imaging.components import components, components_holding
from segcli.imaging.filters import blur, square_sums
from segcli.imaging.grid import Grid
from segcli.imaging.instances import instances_in
from segcli.imaging.morphology import distance_to
from segcli.imaging.paths import FAR, PathGraph
from segcli.imaging.resize import extremes, pixels_of, resize_picture
from segcli.imaging.view import View

SHAPES = [(1, 1), (1, 9), (9, 1), (2, 3), (40, 57)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [1, 3, 5, 7, 13, 21])
def test_blur_is_scipys_to_the_last_bit(shape, size):
    values = np.random.default_rng(size).uniform(1, 100, (3, *shape)).astype(np.float32)
    expected = ndimage.uniform_filter(values, size, axes=(-2, -1))
    assert np.array_equal(blur(values, size), expected)
    assert np.allclose(square_sums(values, size), expected * size**2)


@pytest.mark.parametrize("shape", [*SHAPES, (200, 200)])
@pytest.mark.parametrize("share", [0, 0.3, 0.45, 0.6, 1])
def test_components_are_scipys(shape, share):
    rng = np.random.default_rng(0)
    mask, seeds = rng.random(shape) < share, rng.random(shape) < 0.02
    for at_corners, structure in ((False, None), (True, np.ones((3, 3)))):
        (found, count), expected = (
            components(mask, at_corners=at_corners),
            ndimage.label(mask, structure),
        )
        assert np.array_equal(found, expected[0])
        assert count == expected[1]
    assert np.array_equal(components_holding(mask, seeds), np.isin(found, found[seeds & mask]))


@pytest.mark.parametrize("shape", [*SHAPES[1:], (90, 90)])
def test_paths_are_dijkstras(shape):
    rng = np.random.default_rng(1)
    marks = rng.choice(np.uint8([0, 128, 255]), shape, p=[0.2, 0.7, 0.1])
    marks.flat[:2] = 0, 128
    grid = Grid.of(marks)
    costs = rng.uniform(0.05, 3, grid.pairs.shape[1])
    graph = csr_array((costs, tuple(grid.ends.astype(np.int32))), shape=(len(grid.pixels),) * 2)
    sources = marks.take(grid.pixels) == 0
    expected, before, _ = dijkstra(
        graph, False, np.flatnonzero(sources), return_predecessors=True, min_only=True
    )
    paths = PathGraph.of(grid, costs)
    found = paths.distances(sources)
    assert np.array_equal(found, expected.clip(0, FAR))
    assert np.array_equal(paths.distances(sources, 2), expected.clip(0, 2))
    assert np.array_equal(paths.next_steps(found), np.where(before < 0, range(len(found)), before))


def test_extremes_are_taken_over_the_cells_that_pillow_averages():
    for pixels in range(1, 60):
        alone = np.eye(pixels, dtype=np.uint8)
        for cells in range(1, 70):
            image = Image.fromarray(alone.astype(np.float32))
            expected = np.asarray(image.resize((cells, pixels), Image.Resampling.BOX)) > 0
            found = extremes(alone, (pixels, cells), np.maximum)
            assert np.array_equal(found, expected), (pixels, cells)


def test_a_few_colours_are_those_of_the_whole_picture():
    rng = np.random.default_rng(2)
    view, pixels = View(rng.integers(0, 256, (300, 300, 3), np.uint8)), rng.integers(0, 90_000, 999)
    assert np.allclose(lab_at(view, pixels), lab(view)[:, pixels], atol=1e-4)


@pytest.mark.parametrize("shape", [(301, 407), (900, 1300), (17, 1300), (1000, 1500)])
def test_a_picture_resized_by_strips_is_pillows(shape):
    picture = np.random.default_rng(3).integers(0, 256, (900, 1400, 3), np.uint8)[:, 100:]
    expected = Image.fromarray(picture).resize(shape[::-1], Image.Resampling.BOX)
    assert np.array_equal(resize_picture(picture, shape), expected)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B", "I", "F"])
def test_a_large_images_pixels_are_numpys(mode):
    image = Image.frombytes(mode, (900, 1300), np.random.default_rng(0).bytes(900 * 1300 * 4))
    found, expected = pixels_of(image), np.asarray(image)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("shape", [*SHAPES, (900, 1200)])
def test_distances_are_scipys_to_the_last_bit(shape):
    mask = np.random.default_rng(0).random(shape) < 1e-5
    mask[0, 0] = True
    for each in (mask, mask.T):
        assert np.array_equal(distance_to(each), ndimage.distance_transform_edt(~each))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("most", [1, 3, 250])
def test_objects_bounds_are_scipys(shape, most):
    numbers = np.random.default_rng(most).integers(most, size=shape).astype(np.uint8)
    expected = {n: window for n, window in enumerate(ndimage.find_objects(numbers), 1) if window}
    assert {number: each.window for number, each in instances_in(numbers)} == expected

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import binary_dilation, distance_transform_edt, gaussian_filter

from segcli.errors import InputError
from segcli.imaging.classes import as_sides
from segcli.io.images.raster import Raster
from segcli.io.labels.masks import decode_object, read_mask, read_prediction
from tests.scenes import save, scene

PICTURE, MASK, *_ = scene()
INSIDE = MASK > 0
RIM = binary_dilation(INSIDE, iterations=2) & ~INSIDE
MIXED = np.where(RIM, 128, MASK)
LEFT = np.indices(MASK.shape)[1] < 36
SOFT = gaussian_filter(MASK, 2)

VOC = np.zeros((256, 3), np.uint8)
VOC[[1, 2, 7, 15]] = [(128, 0, 0), (0, 128, 0), (128, 128, 128), (192, 128, 128)]
VOC[255] = (224, 224, 192)
CLASSES = np.select([RIM, INSIDE & LEFT, INSIDE], [255, 15, 2], 0).astype(np.uint8)

FORMS = {
    "0-255.png": MASK,
    "0-1.png": MASK // 255,
    "0-38.png": MASK // 255 * 38,
    "0-100.png": MASK // 255 * 100,
    "1-bit.png": INSIDE,
    "1-bit.tif": INSIDE,
    "16-bit.png": MASK * np.uint16(257),
    "16-bit-0-1.png": INSIDE.astype(np.uint16),
    "float.tif": INSIDE.astype(np.float32),
    "grey.jpg": MASK,
    "rgb.jpg": np.dstack([MASK] * 3),
    "red.png": np.dstack([MASK, 0 * MASK, 0 * MASK]),
    "cutout.png": np.dstack([PICTURE, MASK]),
    "black-layer.png": np.dstack([0 * MASK, MASK // 3]),
    "classes.png": np.where(LEFT, 1, 2).astype(np.uint8) * INSIDE,
}


def decode_mask(raster, foreground=()):
    return as_sides(decode_object(raster, foreground))


@pytest.mark.parametrize("name", FORMS)
def test_binary_forms(tmp_path, name):
    assert (read_mask(save(tmp_path / name, FORMS[name])) == MASK).all()


@pytest.mark.parametrize(
    "pixels",
    [SOFT, SOFT * np.uint16(257), np.dstack([SOFT] * 3), np.dstack([PICTURE, SOFT])],
    ids=["grey", "16-bit", "rgb", "alpha"],
)
def test_soft_alpha_is_cut_at_half(tmp_path, pixels):
    assert (read_mask(save(tmp_path / "a.png", pixels)) == 255 * (SOFT >= 128)).all()


def test_128_is_mixed_unless_classes_are_named(tmp_path):
    path = save(tmp_path / "a.png", MIXED)
    assert (read_mask(path) == MIXED).all()
    assert (read_mask(path, [128]) == 255 * RIM).all()
    assert (read_mask(path, [255]) == MASK).all()
    assert (read_mask(path, [128, 255]) == 255 * (RIM | INSIDE)).all()


@pytest.mark.parametrize("half", [0x7FFF, 0x8000, 0x8080])
def test_half_of_16_bits_is_mixed_too(half):
    deep = np.where(RIM, half, MASK * np.uint16(257)).astype(np.uint16)
    assert (decode_mask(Raster(deep)) == MIXED).all()


@pytest.mark.parametrize("numbered", [False, True])
def test_a_sets_16_bit_void_is_void_where_a_mask_holds_nothing_else(numbered):
    class_map = decode_object(Raster(MASK * np.uint16(257)), void=[65535], numbered=numbered)
    assert (class_map == MASK).all()


def test_foreground_names_no_colour_but_by_255():
    red = Raster(FORMS["red.png"])
    assert (decode_mask(red, [255]) == MASK).all()
    with pytest.raises(InputError, match="holds RGB colours"):
        decode_mask(red, [1])


def test_voc_as_palette_rgb_or_numbers(tmp_path):
    palette, rgb = save(tmp_path / "p.png", CLASSES, VOC), save(tmp_path / "rgb.png", VOC[CLASSES])
    numbers = save(tmp_path / "numbers.png", CLASSES)
    assert (read_mask(palette) == MIXED).all() and (read_mask(rgb) == MIXED).all()
    for path in (palette, rgb, numbers):
        assert (read_mask(path, [15]) == np.where(CLASSES == 2, 0, MIXED)).all()


def test_the_grey_class_of_voc_is_not_mixed(tmp_path):
    assert (read_mask(save(tmp_path / "a.png", MASK // 255 * 7, VOC)) == MASK).all()


def test_a_reordered_palette_is_read_by_colour(tmp_path):
    path = save(tmp_path / "a.png", (~INSIDE).astype(np.uint8), [(0, 200, 0), (0, 0, 0)])
    assert (read_mask(path) == MASK).all()


@pytest.mark.parametrize("count", [60, 255, 300])
def test_numbered_instances(tmp_path, count):
    cells = np.zeros((60, 80), np.uint16)
    cells[::3, ::4].flat[:count] = np.arange(1, count + 1)
    path = save(tmp_path / "a.png", cells)
    assert (read_mask(path) == 255 * (cells > 0)).all()
    assert (read_mask(path, [50]) == 255 * (cells == 50)).all()


def tissue(count):
    """Touching cells, numbered in no order, inside a thin rim of background."""
    side = max(40, int(6 * count**0.5))
    seeds = np.zeros((side, side), np.int32)
    seeds.flat[np.random.default_rng(0).choice(seeds.size, count, replace=False)] = range(
        1, count + 1
    )
    return np.pad(seeds[tuple(distance_transform_edt(seeds == 0, return_indices=True)[1])], 2)


def tiles(count):
    """Touching squares that count up along the rows, as evenly as a ramp."""
    numbers = np.minimum(np.arange(1, -(-count // 16) * 16 + 1), count).reshape(-1, 16)
    return np.pad(numbers.repeat(3, 0).repeat(3, 1), 2)


@pytest.mark.parametrize("layout", [tissue, tiles])
@pytest.mark.parametrize("count", [41, 128, 255, 256, 1023, 4095, 70_000])
def test_touching_instances_are_not_soft_alpha(layout, count):
    cells = layout(count)
    colours = np.random.default_rng(0).integers(1, 256, (count + 1, 3), np.uint8)
    forms = [cells.astype(np.min_scalar_type(count)), cells.astype(np.float32)]
    forms += [np.where(cells, 3 * cells + 26_000, 0), colours[cells] * (cells > 0)[..., None]]
    for form in forms:
        assert (decode_mask(Raster(form)) == 255 * (cells > 0)).all()


def test_instances_under_a_palette_may_be_dark_or_numbered_255(tmp_path):
    cells, palette = (
        tissue(255).astype(np.uint8),
        [(number, 0, number // 2) for number in range(256)],
    )
    assert (read_mask(save(tmp_path / "a.png", cells, palette)) == 255 * (cells > 0)).all()


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(4095), np.uint16(65535)])
@pytest.mark.parametrize(
    "soft",
    [
        gaussian_filter(INSIDE * 1.0, 0.6),
        gaussian_filter(INSIDE * 1.0, 5),
        gaussian_filter(INSIDE * 1.0, 2).repeat(4, 0).repeat(4, 1),
        np.tile(np.linspace(0, 1, 600), (50, 1)),
    ],
    ids=["antialiased", "blurred", "enlarged", "ramp"],
)
def test_soft_alpha_is_not_instances(soft, white):
    labels = decode_mask(Raster((soft * white).round().astype(white.dtype)))
    assert (labels == 255 * (soft > 0.5))[abs(soft - 0.5) > 0.01].all()


def test_foreground_reaches_only_the_predictions_that_need_it(tmp_path):
    ilastik, nothing = MASK // 255 + 1, np.ones_like(MASK)
    for stored, wanted in ((ilastik, MASK), (nothing, 0), (MASK, MASK)):
        assert (read_prediction(save(tmp_path / "a.png", stored), [2]) == wanted).all()


@pytest.mark.parametrize(
    "pixels",
    [
        np.pad(tissue(90), 1, constant_values=255).astype(np.uint8),
        MASK // 255 * 128,
        CLASSES,
        MASK // 255 + 1,
        np.where(LEFT, MASK // 3, MASK),
        np.where(np.arange(MASK.size).reshape(MASK.shape) == 0, np.uint8(1), MASK),
    ],
    ids=["void by instances", "128 alone", "void or object", "no zero", "greys", "tiny class"],
)
def test_ambiguous_values_name_the_option(tmp_path, pixels):
    with pytest.raises(InputError, match=r"a\.png: .*--foreground"):
        read_mask(save(tmp_path / "a.png", pixels))


@given(arrays(np.uint8, (4, 6)))
def test_any_greys_give_labels_or_a_message(greys):
    try:
        assert set(decode_mask(Raster(greys)).flat) <= {0, 128, 255}
    except InputError as error:
        assert "--foreground" in str(error)


def test_a_photo_is_no_mask(tmp_path):
    with pytest.raises(InputError, match="looks like a picture"):
        read_mask(save(tmp_path / "a.png", PICTURE))


@given(
    mask=arrays(bool, (5, 7)),
    white=st.sampled_from([np.uint8(1), np.uint8(255), np.uint16(1), np.uint16(65535), 1.0]),
    as_rgb=st.booleans(),
)
def test_any_mask_survives_any_depth(mask, white, as_rgb):
    stored = mask * white
    assert (decode_mask(Raster(np.dstack([stored] * 3) if as_rgb else stored)) == 255 * mask).all()


@given(
    classes=arrays(np.uint8, (5, 7), elements=st.sampled_from([0, 1, 2, 7, 15, 255])),
    chosen=st.lists(st.sampled_from([1, 2, 7, 15]), unique=True),
)
def test_any_choice_of_voc_classes(classes, chosen):
    wanted = np.isin(classes, chosen or [1, 2, 7, 15])
    labels = decode_mask(Raster(classes, palette=VOC), chosen)
    assert (labels == np.select([classes == 255, wanted], [128, 255], 0)).all()

"""A look reads a picture by its numbers, whatever their type, and refuses what it cannot read."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

import segcli
from segcli import InputError, Prompt
from segcli.imaging.view import as_view
from segcli.plan.plan import Plan
from segcli.training.classifier.measures import Measures, plan_at_full_size
from tests.fields import field, iou, learn

EXAMPLES = [field(seed) for seed in range(4)]
PICTURE, TRUTH = field(9)


@pytest.fixture(scope="module")
def model():
    return learn(EXAMPLES)


@pytest.fixture(scope="module")
def released(model, tmp_path_factory):
    """The same look as earlier releases saved it: in shares of white, and with no record."""
    path = tmp_path_factory.mktemp("released") / "m.json"
    model.save(path)
    document = json.loads(path.read_text())
    look = document["appearances"]["look"]
    look["framing"] = {key: look["framing"][key] / 65535 for key in ("black", "white")}
    path.write_text(json.dumps(document))
    return segcli.load_model(path)


@pytest.fixture(scope="module")
def on_black():
    """Trained on a background that is clipped at 0."""
    return learn(field(seed, 0, 3000, 60) for seed in range(4))


def plan_of(examples):
    return plan_at_full_size([Measures.of(as_view(p), m.astype(np.uint8)) for p, m in examples])


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.int64, np.float32, np.float64])
def test_the_same_numbers_give_the_same_mask(model, released, dtype):
    for each in (model, released):
        mask = each.segment(PICTURE.astype(dtype)).mask
        assert np.array_equal(mask, each.segment(PICTURE).mask) and iou(mask, TRUTH) > 0.97


def test_shares_of_white_are_converted(model, released):
    assert all(iou(each.segment(PICTURE / 65535).mask, TRUTH) > 0.97 for each in (model, released))


@pytest.mark.parametrize("gain", [1 / 16, 1 / 4, 0.5, 0.8, 2, 16])
def test_another_gain_is_undone(model, gain):
    assert iou(model.segment(np.round(PICTURE * float(gain))).mask, TRUTH) > 0.97


@pytest.mark.parametrize("levels", [(150, 450), (200, 800), (260, 700)])
def test_a_darker_field_with_the_same_noise_is_read(model, levels):
    assert iou(model.segment(field(9, *levels)[0]).mask, TRUTH) > 0.95


@pytest.mark.parametrize(("level", "noise"), [(300, 25), (100, 25), (0, 25), (0, 0)])
def test_a_blank_field_is_empty(model, released, level, noise):
    blank = field(9, level, noise=noise, count=0)[0]
    assert not (model.segment(blank).mask.any() or released.segment(blank).mask.any())


def test_a_blank_field_of_another_type_is_empty(model, released):
    blank = field(9, count=0)[0].astype(np.float32)
    assert not (model.segment(blank).mask.any() or released.segment(blank).mask.any())


def test_a_crowded_field_is_read(model):
    picture, truth = field(9, count=14)
    assert truth.mean() > 0.5 and iou(model.segment(picture).mask, truth) > 0.97


@pytest.mark.parametrize("levels", [(0, 200, 3), (0, 200, 0), (100, 200, 0), (100, 20000, 10)])
@pytest.mark.parametrize("trained_radius", [2.5, 12])
def test_the_number_of_objects_never_changes_the_unit(levels, trained_radius):
    plan = plan_of(field(seed, *levels, 1, trained_radius) for seed in range(4))
    for count, radius in (0, 12), (1, 2.5), (12, 2.5), (2, 12), (18, 12):
        picture = field(9, *levels, count, radius)[0]
        assert plan.gain(as_view(picture)) == 1
        assert not count or plan.gain(as_view(picture * 257.0)) == pytest.approx(1 / 257)


def test_a_crowded_field_on_black_is_read(on_black):
    picture, truth = field(9, 0, 3000, 60, count=14)
    assert iou(on_black.segment(picture).mask, truth) > 0.97


@pytest.mark.parametrize("gain", [1 / 4095, 1 / 16, 1 / 4, 4])
@pytest.mark.parametrize("radius", [3, 12])
def test_another_gain_is_undone_on_black(on_black, gain, radius):
    picture, truth = field(9, 0, 3000, 60, 1, radius)
    assert iou(on_black.segment(picture * float(gain)).mask, truth) > 0.9


def test_amplified_noise_on_black_is_not_taken_for_objects(on_black):
    blank = field(9, 0, noise=60, count=0)[0]
    assert not any(on_black.segment(blank * gain).mask.any() for gain in (1 / 4095, 1 / 16, 1))
    with pytest.raises(InputError, match="far from the training pictures'"):
        on_black.segment(blank * 30.0)


def test_faint_things_on_black_stay_faint(on_black):
    assert on_black.classifier.plan.gain(as_view(field(9, 0, 750, 60)[0])) == 1


@pytest.mark.parametrize(
    "odd",
    [(0 * PICTURE, TRUTH & False), ((PICTURE // 16).astype(np.uint8), TRUTH)],
    ids=["all zero", "in 8 bits"],
)
def test_one_odd_training_picture_does_not_hide_another_gain(odd):
    plan = plan_of([odd, *EXAMPLES])
    for gain in 1 / 65535, 1 / 16, 1 / 3, 1, 3, 16:
        assert plan.gain(as_view(PICTURE * float(gain))) == pytest.approx(1 / gain, rel=0.1)


@pytest.mark.parametrize(("level", "count", "radius"), [(0, 0, 0), (4000, 1, 3), (90, 2, 12)])
def test_a_released_look_on_black_believes_a_dark_pictures_type(level, count, radius):
    picture = field(9, 0, level, 10, count, radius)[0]
    assert Plan(0, 4030 / 65535).gain(as_view(picture)) == 1 / 65535


def test_a_released_look_on_black_never_stretches_smooth_noise():
    noise = gaussian_filter(np.random.default_rng(0).normal(0, 21, (72, 96)), 1)
    assert Plan(0, 4030 / 65535).gain(as_view(noise.clip(0).astype(np.uint16))) == 1 / 65535


def test_a_released_look_on_black_reads_8_bit_numbers_in_16_bits():
    assert Plan(0, 210 / 255).gain(as_view(field(9, 0, 200, 3)[0])) == 1 / 255


@pytest.mark.parametrize(
    "values",
    [PICTURE + 1000, PICTURE + 30000, PICTURE - 1000.0, 65535 - PICTURE, 1200 - PICTURE],
    ids=["offset", "large offset", "negative offset", "inverted", "inverted in range"],
)
def test_values_that_it_cannot_read_are_refused(model, values):
    with pytest.raises(InputError, match="far from the training pictures'"):
        model.segment(values)


def test_a_released_look_refuses_an_export_in_fewer_bits(released):
    with pytest.raises(InputError, match="far outside the training pictures'"):
        released.segment((PICTURE // 4).astype(np.uint8))


def test_a_released_look_that_took_no_data_for_black_is_refused(released):
    look = replace(released.classifier, plan=Plan(-3.4e38, 0.7))
    with pytest.raises(InputError, match="train on pictures like it"):
        released.with_classifier(look).segment(PICTURE / 1500)


def test_a_batch_refuses_such_a_file_by_name_and_goes_on(model, command, tmp_path):
    model.save("m.json")
    (tmp_path / "new").mkdir()
    tifffile.imwrite("new/float.tif", PICTURE.astype(np.float32))
    tifffile.imwrite("new/offset.tif", PICTURE + 1000)
    result = command("predict new --model m.json -o out", status=1)
    assert "offset.tif: its values" in result.output
    assert [each.name for each in tmp_path.glob("out/*.png")] == ["float.png"]
    assert iou(np.asarray(Image.open("out/float.png")) > 0, TRUTH) > 0.97


@pytest.mark.slow
def test_number_types_do_not_change_what_is_learned(model):
    dtypes = np.float32, np.int16, np.float64, np.int32
    mixed = learn((p.astype(dtype), m) for (p, m), dtype in zip(EXAMPLES, dtypes, strict=True))
    assert all(map(np.array_equal, mixed.classifier.weights, model.classifier.weights))


@pytest.mark.slow
def test_a_set_may_mix_8_bits_16_bits_and_shares_of_white():
    forms = [np.uint8, lambda v: v * np.uint16(257), lambda v: v / 255, np.float32]
    examples = [field(seed, 40, 140, 5) for seed in range(5)]
    model = learn((form(p), m) for form, (p, m) in zip(forms, examples, strict=False))
    assert 15 < model.classifier.plan.black < model.classifier.plan.white < 165
    assert all(
        iou(model.segment(form(examples[4][0])).mask, examples[4][1]) > 0.97 for form in forms
    )


def test_a_hot_pixel_changes_nothing_far_from_it(model):
    clean = field(9, 200, 320, noise=8)[0]
    for cutter, picture, prompt in [
        (model, PICTURE, None),
        (segcli.load_model(), clean, Prompt(box=(4, 10, 92, 70))),
    ]:
        spoiled = picture.copy()
        spoiled[1, 94] = 65535
        found, wanted = (cutter.segment(each, prompt).mask for each in (spoiled, picture))
        assert np.array_equal(found[8:], wanted[8:]) and iou(wanted, TRUTH) > 0.9

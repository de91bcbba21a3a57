import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from segcli import Box, Click, InputError, Prompt, load_model
from segcli.classifiers.classifier import Maps
from segcli.classifiers.registry import CLASSIFIERS
from segcli.decoders.decoder import Settings
from segcli.io.layout.sources import Sources
from segcli.model.loading import BUNDLED
from segcli.prompts.kinds import KINDS
from tests.loading import to_score
from tests.networks import needs_torch
from tests.scenes import BOX, load, scene

SAVED = Path(__file__).parent / "models-1"
NEEDS = {"deep": needs_torch, "pretrained": pytest.mark.slow}
MINE = SAVED.with_name("models-2") / "mine.json"


def noisy_case(kind):
    """What the saved masks were made from. The object is faint, so that every cue matters."""
    soft = gaussian_filter(load(SAVED / "truth.png") / 255, 6)
    strokes = np.full(soft.shape, 128, np.uint8)
    strokes[74:77, 85:115], strokes[10:13, 20:180] = 255, 0
    prompts = {
        "trimap": Prompt(trimap=np.uint8(np.select([soft > 0.95, soft > 0.01], [255, 128]))),
        "box": Prompt(box=Box(30, 15, 170, 135)),
        "scribbles": Prompt(scribbles=strokes),
        "clicks": Prompt(clicks=(Click(100, 75), Click(25, 30, False))),
        "prior": Prompt(prior=soft.clip(0, 1)),
        "none": Prompt(),
    }
    return load(SAVED / "picture.png"), prompts[kind]


def label(path):
    return f"{path.parent.name}/{path.stem}"


def holds(whole, part):
    """Whether a document has all that another has."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], part[key]) for key in part)
    return all(map(holds, whole, part)) if isinstance(part, list) else whole == part


@pytest.mark.parametrize("path", sorted(SAVED.parent.glob("models-*/*.json")), ids=label)
def test_saved_models_open_whole(path, tmp_path):
    load_model(path).save(tmp_path / "again.json")
    old, new = (json.loads(each.read_text()) for each in (path, tmp_path / "again.json"))
    assert holds(new["prompts"], old["prompts"])
    assert old["version"] == 1 or new == old
    named = {each.get("checkpoint") for each in (old, *old.get("appearances", {}).values())}
    assert load_model(path).checkpoints == [*named - {None}]


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, marks=NEEDS.get(path.stem.split("-")[0], []))
        for path in sorted(SAVED.parent.glob("models-*/*-*.png"))
    ],
    ids=label,
)
@pytest.mark.usefixtures("network_cache")
def test_saved_models_give_the_masks_they_gave(path, tmp_path):
    name, kind = path.stem.split("-")
    model = load_model(path.with_name(f"{name}.json"))
    model.save(tmp_path / "again.json")
    result = model.segment(*noisy_case(kind))
    mask = result.mask
    assert (
        np.mean(
            result.labels != (load(path) if model.classes and kind == "none" else load(path) > 0)
        )
        < 0.0005
    )  # rounding differs between machines
    assert np.array_equal(load_model(tmp_path / "again.json").segment(*noisy_case(kind)).mask, mask)


@pytest.mark.parametrize("name", ["paper", "local", "sam"])
def test_what_format_1_meant_is_frozen(name):
    """These are the first release's stages and settings, as format 2 spells them out."""
    frozen = json.loads((SAVED.parent / "cascades-1.json").read_text())[name]
    fits = load_model(SAVED / f"{name}.json").fits
    found = {
        kind: [[" ".join(s.cues), s.pixels, s.band] for s in fit.decoder.stages]
        for kind, fit in fits.items()
    }
    assert found == frozen
    for kind, fit in fits.items():
        drops_islands = kind == "clicks" and name != "sam"
        assert fit.decoder.settings == Settings(0.15, 640, 16, 6, drops_islands)


def edited(tmp_path, change, source=MINE):
    document = json.loads(source.read_text())
    change(document)
    (tmp_path / "m.json").write_text(json.dumps(document))
    return load_model(tmp_path / "m.json")


def first_stage_of(fit):
    return fit | {"stages": fit["stages"][:1]}


def box_fit(document):
    return document["prompts"]["box"]


@pytest.mark.parametrize(
    "change",
    [
        lambda d: box_fit(d)["stages"].pop(),
        lambda d: box_fit(d)["stages"][0].update(pixels=300),
        lambda d: box_fit(d)["stages"][-1].update(band=0.3),
        lambda d: box_fit(d)["settings"].update(margin=0.01),
        lambda d: box_fit(d).update(small={"pixels": 10**5, "fit": first_stage_of(box_fit(d))}),
        lambda d: [each.update(detail={"samples": 100}) for each in box_fit(d)["stages"]],
        lambda d: box_fit(d)["settings"].update(marked_islands_only=True),
    ],
)
def test_the_file_decides_the_mask(change, tmp_path):
    models = (edited(tmp_path, each) for each in (change, lambda _: None))
    changed, plain = (model.segment(*noisy_case("box")).mask for model in models)
    assert (changed != plain).any()


@pytest.mark.parametrize("setting", [{"tile": 20}, {"tile_overlap": 1}, {"tile_band": 1}])
def test_the_file_decides_how_a_mask_is_enlarged(setting, tmp_path):
    def mask(settings):
        def change(document):
            box_fit(document)["settings"] |= {"tile": 40} | settings
            for stage in box_fit(document)["stages"]:
                stage["pixels"] = 4000

        return edited(tmp_path, change).segment(*noisy_case("box")).mask

    assert (mask(setting) != mask({})).any()


def test_each_stages_temperature_softens_the_confidence_but_not_the_mask(tmp_path):
    def result(heated):
        def change(document):
            for index in heated:
                box_fit(document)["stages"][index]["temperature"] *= 10

        return edited(tmp_path, change).segment(*noisy_case("box"))

    plain = result([])
    for warm in (result([0]), result([1])):
        assert np.array_equal(warm.mask, plain.mask)
        assert np.abs(warm.confidence() - 0.5).mean() < np.abs(plain.confidence() - 0.5).mean()


def test_a_tool_that_sorts_the_keys_changes_nothing(tmp_path):
    path = MINE
    (tmp_path / "m.json").write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    first, second = (load_model(p).segment(*noisy_case("box")) for p in (path, tmp_path / "m.json"))
    assert np.array_equal(first.mask, second.mask)


def test_a_model_keeps_its_own_checkpoint(tmp_path):
    model = edited(tmp_path, lambda d: d.update(checkpoint="my/sam"), SAVED / "sam.json")
    model.save(tmp_path / "new.json")
    assert model.checkpoints == load_model(tmp_path / "new.json").checkpoints == ["my/sam"]
    assert load_model(tmp_path / "new.json", checkpoint="other").checkpoints == ["other"]


def test_prompts_that_a_file_lacks_get_the_bundled_weights():
    own, bundled = load_model(SAVED / "relaxed.json"), load_model("paper")
    assert (
        own.fit_for("box").posteriors[0].mean.tolist()
        == bundled.fits["box"].posteriors[0].mean.tolist()
    )
    assert own.fits["trimap"].record["config"]["method"] == "pac-bayes-lp"


@pytest.mark.parametrize("name", ["paper", "local", "sam"])
def test_bundled_models_serve_every_prompt_and_never_saw_even(name, shared):
    model = load_model(name)
    assert set(model.fits) == set(KINDS) - ({"prior"} if name == "paper" else set())
    for folder in ("grabcut", "matting"):
        even = to_score(Sources(shared / folder, split="even")).examples
        assert not {each.name for each in even} & set().union(
            *(f.seen for f in model.fits.values())
        )


def first_stage(document):
    return next(iter(document["prompts"].values()))["stages"][0]


def first_unaries(document):
    return first_stage(document)["unaries"]


@pytest.mark.parametrize("source", [SAVED / "paper.json", BUNDLED / "paper.json"], ids=label)
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(version=3), "format version 3.*upgrade"),
        (lambda d: d.update(version="new"), "version: expected int"),
        (lambda d: d.pop("format"), "not a segcli model"),
        (lambda d: d.update(prompts=[]), "damaged"),
        (lambda d: d["prompts"]["trimap"].update(stages=[]), "stages"),
        (lambda d: first_stage(d).update(temperature=0), "temperature: expected float > 0"),
        (lambda d: first_unaries(d)["mean"].pop("foreground"), "one weight for each of foregr"),
        (lambda d: first_unaries(d)["mean"].update(shine=1), "there is no cue 'shine'"),
        (lambda d: first_unaries(d)["mean"].update(foreground=-1), "foreground is not positive"),
        (lambda d: first_unaries(d)["mean"].update(foreground=np.nan), "mean.*expected float"),
        (lambda d: first_unaries(d).update(shape="10"), "shape: expected float"),
        (lambda d: first_unaries(d).pop("shape"), "lacks its shape"),
        (lambda d: first_unaries(d).update(posterior="beta"), "no posterior 'beta'"),
    ],
)
def test_a_damaged_model_names_the_file_and_the_cause(source, damage, cause, tmp_path):
    with pytest.raises(InputError, match=f"m.json: .*{cause}"):
        edited(tmp_path, damage, source)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: first_unaries(d)["cues"].append("shine"), "no cue 'shine'"),
        (lambda d: first_stage(d).update(blur=2), "unknown field blur"),
        (lambda d: box_fit(d)["settings"].update(blur=2), "unknown field blur"),
        (lambda d: d["appearances"].update(forest={}), "no classifier 'forest'"),
        (lambda d: d["appearances"].update(prior={"blur": 2}), "no setting 'blur'"),
        (lambda d: box_fit(d).update(appearance="forest"), "lacks 'forest'"),
        (lambda d: d["prompts"].update(text=box_fit(d)), "no kind of prompt 'text'"),
        (lambda d: first_stage(d).update(band=0.1), "first stage has a band"),
        (lambda d: first_stage(d).update(detail={"blur": 2}), "unknown field blur"),
        (lambda d: first_stage(d).update(detail={"colours": 1}), "colours: expected int >= 2"),
        (
            lambda d: box_fit(d).update(
                small={"pixels": 9, "fit": box_fit(d) | {"appearance": "a"}}
            ),
            "small objects can have no appearance",
        ),
    ],
)
def test_what_this_release_does_not_know_is_refused(change, cause, tmp_path):
    with pytest.raises(InputError, match=f"m.json: .*newer segcli.*{cause}"):
        edited(tmp_path, change)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda look: look["classes"].pop(), "last layer does not fit"),
        (lambda look: look["weights"].reverse(), "do not fit together"),
        (lambda look: look.update(weights=[], biases=[]), "last layer does not fit"),
        (lambda look: look["weights"][0].update(shape=[10**9] * 3), "shape .* holds 69120 bytes"),
        (lambda look: look["weights"][0].update(shape=[1] * 33), "length <= 32"),
        (lambda look: look["framing"].update(white=-1), "black must be below"),
        (lambda look: look["framing"].update(blur=2), "unknown field blur"),
    ],
)
def test_a_damaged_look_names_the_file_and_the_cause(change, cause, tmp_path):
    with pytest.raises(InputError, match=f"m.json: .*{cause}"):
        edited(tmp_path, lambda d: change(d["appearances"]["look"]), MINE.with_name("classes.json"))


@dataclass(frozen=True)
class Redness:
    """A classifier that is one large array."""

    table: np.ndarray
    checkpoint = None

    def prepare(self):
        pass

    def maps(self, view, prompt):
        return Maps.of_object(
            view, self.table[view.picture[..., 0], view.picture[..., 2]].__getitem__
        )


def test_an_appearance_model_is_saved_with_its_arrays(tmp_path, monkeypatch):
    monkeypatch.setitem(CLASSIFIERS.places, "redness", f"{__name__}:Redness")
    sam = load_model("sam")
    fit = replace(sam.fits["box"], decoder=replace(sam.fits["box"].decoder, classifier="redness"))
    table = np.subtract.outer(np.arange(256), np.arange(256)).astype(">f4").T / -20
    for sign in (1, -1):
        model = replace(
            sam.with_fit("box", fit),
            classifiers=sam.classifiers | {"redness": Redness(sign * table)},
        )
        model.save(tmp_path / "m.json")
        loaded = load_model(tmp_path / "m.json")
        assert np.array_equal(loaded.classifiers["redness"].table, sign * table)
        mask = loaded.segment(scene().picture, Prompt(box=BOX)).mask
        assert np.array_equal(mask, scene().mask > 0) == (sign == 1)
    sam.save(tmp_path / "without.json")
    size, without = ((tmp_path / name).stat().st_size for name in ("m.json", "without.json"))
    assert size - without < 1.5 * table.nbytes


@pytest.mark.parametrize("content", [b"", b'{"format": "segcli', b"\x80\x04\x95", b"[]"])
def test_a_file_that_is_no_model_is_named(content, tmp_path):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(InputError, match=r"m\.json: "):
        load_model(tmp_path / "m.json")

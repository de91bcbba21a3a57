"""`segcli predict`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segcli.cli import options
from segcli.cli.options import PATH
from segcli.cli.terminal import Terminal, note, printable, show, show_warnings
from segcli.cli.typed_values import parse_boxes, parse_clicks, parse_colour
from segcli.io.images.formats import JPEG_ENDINGS, NIFTI_ENDING, TIFF_ENDINGS, ending_of, is_folder
from segcli.io.layout.sources import Sources
from segcli.prompts.kinds import NONE
from segcli.warnings import how_many, some

if TYPE_CHECKING:
    from segcli.batch.predictor import Prediction
    from segcli.batch.targets import Targets
    from segcli.io.datasets.loader import Dataset

_PROMPTS = ("trimap", "boxes", "scribbles", "clicks", "prior")
_FINISH = ("soft", "background", "crop")
_REPORTS = ("coco", "objects", "pictures")
_CAUSES = {"blurred": "More blurred than", "dark": "Darker than", "unlike": "Unlike"}
_MOST_NAMED = 30
_PIXELS: dict[str, Any] = {"type": click.IntRange(min=0), "default": 0, "metavar": "N"}


@click.command()
@click.argument("image", type=PATH, metavar="IMAGE|DIR")
@click.option("-o", "--output", type=PATH, help="The mask: a PNG, TIFF or NIfTI file, or a folder.")
@options.model_option
@click.option("--trimap", type=PATH, help="Black is background, white foreground, grey unknown.")
@click.option(
    "--box",
    "boxes",
    multiple=True,
    callback=parse_boxes,
    metavar="X0,Y0,X1,Y1|PATH",
    help="A box round the object; repeatable. PATH: CSV, COCO, YOLO, VOC, labelme or a picture.",
)
@click.option("--scribbles", type=PATH, help="Strokes: light or green on the object, red off it.")
@click.option(
    "--click",
    "clicks",
    multiple=True,
    callback=parse_clicks,
    metavar="X,Y[,bg]",
    help="A point; repeatable.",
)
@click.option("--prior", type=PATH, help="Another model's probability map, to sharpen.")
@options.prior_channel_option
@options.prompt_values_option
@options.recursive_option
@options.picture_options
@click.option("--min-area", **_PIXELS, help="Remove objects of fewer than N pixels.")
@click.option("--fill-holes", **_PIXELS, help="Fill holes of up to N pixels.")
@click.option("--largest", is_flag=True, help="Keep the largest object of each class, or box.")
@options.table_options
@click.option("--instances", type=PATH, help="Write the objects' numbers: a 16-bit PNG, or a TIFF.")
@click.option("--geojson", type=PATH, help="Write the objects' outlines, for QGIS or QuPath.")
@click.option("--rois", type=PATH, help="Write the objects' outlines as a ROI set, for ImageJ.")
@click.option("--matte", type=PATH, help="Write 255 × alpha, which is soft at hair and fur.")
@click.option("--cutout", type=PATH, help="Write the object as a transparent PNG.")
@click.option("--soft", is_flag=True, help="Give the cutout the matte's alpha.")
@click.option(
    "--background",
    callback=parse_colour,
    metavar="COLOUR",
    help="Put the cutout on white, '#f5f5f5' or the like; it may then be named .jpg.",
)
@click.option("--crop", is_flag=True, help="Crop the cutout to the object.")
@click.option("--overlay", type=PATH, help="Write the picture with each object outlined.")
@click.option(
    "--confidence",
    type=PATH,
    help="Write 255 × P(foreground, or its class); list a folder least sure first.",
)
@click.option(
    "--samples",
    type=click.IntRange(0, 9999),
    default=0,
    metavar="N",
    help="Also write N masks drawn from the posterior, as NAME-sample-1.png and so on.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For --samples.")
@click.option("--coco", type=PATH, metavar="FILE", help="Write each object as COCO JSON.")
@click.option("--resume", is_flag=True, help="Skip what this model and prompt have made.")
@options.checkpoint_option
@options.worker_options
def predict(image: Path, output: Path | None, model: str, **given: Any) -> None:
    """Cut the object out of a picture, or out of each picture in a folder.

    A model that has learned a look needs no prompt. With a folder, every PATH is a folder too, and
    files pair by name. Coordinates are pixels of the upright picture; X1 and Y1 are exclusive.

    Objects that touch are told apart by a model that has learned to, or by a box for each.
    Otherwise each connected component is an object. In a box, the clean-up acts on components.

    \b
      segcli predict thousands --model mine.json -o masks
      segcli predict photo.jpg --box 40,30,400,380 -o mask.png --cutout object.png
      segcli predict cells --model mine.json --objects cells.csv --instances numbers
      segcli predict cat.jpg --trimap trimap.png --cutout cat-white.jpg --soft --background white
    """
    from segcli.batch.predict import PredictRun
    from segcli.batch.predictor import Predictor
    from segcli.batch.targets import ROLES, Targets
    from segcli.io.images.cutouts import Finish
    from segcli.model.cleanup import Cleanup
    from segcli.model.loading import load_model

    targets = Targets(output, **{key: given[key] for key in (*ROLES, "samples") if key != "mask"})
    reports = {key: given[key] for key in _REPORTS if given[key]}
    _check_options(targets, given)
    _check_endings(targets, is_folder(image), is_opaque=bool(given["background"]))
    loaded = load_model(model, checkpoint=given["checkpoint"])
    dataset = _dataset(image, given, needs_prompt=NONE not in loaded.fits)
    cleanup = Cleanup(given["min_area"], given["fill_holes"], given["largest"])
    finish = Finish(**{key: given[key] for key in _FINISH})
    coco, objects, pictures = (key in reports for key in _REPORTS)
    predictor = Predictor(loaded, given["seed"], coco, objects, pictures, model, cleanup, finish)
    job = PredictRun.prepared(predictor, dataset, targets, reports.values())
    if NONE in loaded.fits and job.uses_prompts and not any(given[key] for key in _PROMPTS):
        note(f"Using the prompts in {image}. To do without, put the pictures in their own folder.")

    terminal = Terminal(dataset.left_out)
    done = job.run(terminal, given["jobs"], given["scheduler"], given["resume"])
    if done:
        _write_reports(done, dataset, loaded.classes, reports)
    if is_folder(image):
        _summarise(done, len(terminal.failures), output)
    elif done and done[0].kept:
        show_warnings(f"{job.tasks[0].targets.mask}: left alone, since it was saved in the editor")
    _say_counts([each.counts for each in done if each.counts is not None], is_folder(image))
    if is_folder(image) and targets.confidence:
        _rank(done)
    _name_unfamiliar(done)
    terminal.exit_if_failed()


def _check_options(targets: "Targets", given: dict[str, Any]) -> None:
    if targets.samples and not targets.mask:
        raise click.UsageError("--samples are written beside the mask, so they need -o")
    for key in (key for key in _FINISH if given[key] and not targets.cutout):
        raise click.UsageError(f"--{key} changes the cutout, so it needs --cutout")
    if not (targets.paths or any(given[key] for key in _REPORTS)):
        raise click.UsageError("say what to write: -o for the mask, or --cutout, --objects or so")


def _check_endings(targets: "Targets", is_batch: bool, is_opaque: bool) -> None:
    """A name must not promise another format, or a file where a folder is written."""
    from segcli.batch.targets import MAPS, OWN_ENDINGS

    others = {"overlay": JPEG_ENDINGS, "cutout": JPEG_ENDINGS * is_opaque}
    for role, path in targets.by_role.items():
        option, ending = "-o" if role == "mask" else f"--{role}", ending_of(path)
        allowed = (OWN_ENDINGS.get(role, ".png"), *others.get(role, ()))
        if path.is_dir():
            continue
        if is_batch and ending in allowed:
            raise click.UsageError(f"with a folder of pictures, {option} is a folder, not {path}")
        allowed += TIFF_ENDINGS * (role in ("cutout", *MAPS)) + (NIFTI_ENDING,) * (role in MAPS)
        if not is_batch and ending and ending not in allowed:
            hint = "; a JPEG needs --background" * (role == "cutout" and ending in JPEG_ENDINGS)
            raise click.UsageError(
                f"{option} {path}: the name must end in {' or '.join(allowed)}{hint}"
            )


def _write_reports(
    done: "Sequence[Prediction]",
    dataset: "Dataset",
    classes: Sequence[str],
    reports: Mapping[str, Path],
) -> None:
    from segcli.batch.objects import coco_file, picture_rows, with_image_ids
    from segcli.io.overwriting import write_output
    from segcli.report.objects import objects_file, rows_file

    if coco := reports.get("coco"):
        images = with_image_ids({each.name: each.entry for each in done if each.entry}, dataset)
        write_output(coco, coco_file(images, [each.origin for each in done]))
    if table := reports.get("objects"):
        write_output(table, objects_file({each.name: each.objects for each in done}))
    if table := reports.get("pictures"):
        pictures = ((each.name, each.totals, each.origin.review) for each in done)
        write_output(table, rows_file(picture_rows(pictures, classes[1:])))


def _dataset(image: Path, given: dict[str, Any], needs_prompt: bool) -> "Dataset":
    from segcli.batch.targets import pictures_to_cut
    from segcli.io.formats.boxes import Boxes, Object
    from segcli.model.model import NO_LOOK

    boxes, clicks = given["boxes"], given["clicks"]
    box_file, boxes = (boxes, ()) if isinstance(boxes, Path) else (None, boxes)
    sources = Sources(
        images=image,
        trimaps=given["trimap"],
        boxes=box_file,
        scribbles=given["scribbles"],
        priors=given["prior"],
        prompt_values=given["prompt_values"],
        prior_channel=given["prior_channel"],
        recursive=given["recursive"],
        axes=given["axes"],
        pixel_size=given["pixel_size"],
    )
    sources = sources.absolute() if given["scheduler"] else sources
    dataset = pictures_to_cut(sources, bool(boxes or clicks), needs_prompt)
    if dataset is None:
        raise click.UsageError(
            f"say what to cut out: --box, --trimap, --scribbles, --click or --prior; {NO_LOOK}"
        )
    typed = Boxes([Object(box) for box in boxes]) if boxes else None
    dataset.examples = [replace(e, box=typed or e.box, clicks=clicks) for e in dataset.examples]
    return dataset


def _summarise(done: "Sequence[Prediction]", failed: int, output: Path | None) -> None:
    kept = sum(each.kept for each in done)
    resumed = sum(each.resumed and not each.kept for each in done)
    counts = {"written": len(done) - resumed - kept, "already there": resumed}
    counts |= {"saved in the editor and left alone": kept, "failed": failed}
    said = [f"{count} {what}" for what, count in counts.items() if count or what == "written"]
    note(f"{f'Masks in {output}' if output else 'Results'}: {', '.join(said)}.")


def _say_counts(counts: Sequence[Counter[str]], is_batch: bool) -> None:
    from segcli.imaging.instances import UNNAMED

    if not counts:
        return
    total = sum(counts, Counter[str]())
    where = f" in {how_many(len(counts), 'picture')}" * is_batch
    classes = ", ".join(f"{count:,} {name}" for name, count in sorted(total.items()))
    which = f": {printable(classes)}" if total.keys() - {UNNAMED} else ""
    note(f"Found {how_many(total.total(), 'object')}{where}{which}.")


def _rank(done: "Sequence[Prediction]") -> None:
    losses = {each.name: each.origin.review.expected_loss or 0 for each in done}
    if losses:
        note("Least sure first, with the loss to expect of each mask:")
    for name in sorted(losses, key=lambda name: -losses[name]):
        show(f"{printable(name)}\t{losses[name]:.4f}\n")


def _name_unfamiliar(done: "Sequence[Prediction]") -> None:
    causes = {each.name: cause for each in done if (cause := each.origin.review.unfamiliar)}
    if causes:
        note(f"Unfamiliar: {len(causes):,} of {len(done):,}. Look at their masks before use.")
    for cause, words in _CAUSES.items():
        if names := [name for name, own in causes.items() if own == cause]:
            note(f"  {words} the training pictures: {some(names, _MOST_NAMED)}")

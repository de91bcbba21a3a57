"""`segcli predict`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segcli.cli import options
from segcli.cli.coordinates import parse_boxes, parse_clicks
from segcli.cli.options import PATH
from segcli.cli.terminal import Terminal, note, printable, show, warn
from segcli.errors import InputError
from segcli.io.datasets.sources import Sources
from segcli.io.images.formats import TIFF_ENDINGS
from segcli.prompts.kinds import NONE, kind_of

if TYPE_CHECKING:
    from segcli.batch.predict import Prediction
    from segcli.batch.targets import Targets, Task
    from segcli.io.datasets.gathering import Dataset

_PROMPTS = ("trimap", "boxes", "scribbles", "clicks", "prior")


@click.command()
@click.argument("image", type=PATH, metavar="IMAGE|DIR")
@click.option("-o", "--output", type=PATH, required=True, help="The mask: a PNG, or a folder.")
@options.model_option
@click.option("--trimap", type=PATH, help="Black is background, white foreground, grey unknown.")
@click.option(
    "--box",
    "boxes",
    multiple=True,
    callback=parse_boxes,
    metavar="X0,Y0,X1,Y1|PATH",
    help="A box round the object; repeatable. PATH: a picture, a CSV table or JSON.",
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
@click.option("--cutout", type=PATH, help="Also write the object as a transparent PNG.")
@click.option("--overlay", type=PATH, help="Also write the picture with the object outlined.")
@click.option(
    "--confidence",
    type=PATH,
    help="Also write 255 × P(foreground, or its class); list a folder least sure first.",
)
@click.option(
    "--samples",
    type=click.IntRange(0, 9999),
    default=0,
    metavar="N",
    help="Also write N masks drawn from the posterior, as NAME-sample-1.png and so on.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For --samples.")
@click.option("--coco", type=PATH, metavar="FILE", help="Also write each object as COCO JSON.")
@click.option("--resume", is_flag=True, help="Skip what this model and prompt have made.")
@options.checkpoint_option
@options.worker_options
def predict(image: Path, output: Path, model: str, coco: Path | None, **given: Any) -> None:
    """Cut the object out of a picture, or out of each picture in a folder.

    A model that has learned a look needs no prompt. With a folder, every PATH is a folder too, and
    files pair by name. Coordinates are pixels of the upright picture; X1 and Y1 are exclusive.

    \b
      segcli predict thousands --model mine.json -o masks
      segcli predict photo.jpg --box 40,30,400,380 -o mask.png --cutout object.png
      segcli predict photos --trimap trimaps -o masks
    """
    from segcli.batch import predict as job
    from segcli.batch.targets import Targets
    from segcli.batch.writing import class_lists
    from segcli.io.models.file import load_model, model_files
    from segcli.io.overwriting import check_outputs, write_output
    from segcli.workers.pool import Workers

    extras = {key: given[key] for key in ("cutout", "overlay", "confidence", "samples")}
    targets = Targets(output, **extras)
    _check_endings(targets, image.is_dir())
    segmenter = load_model(model, checkpoint=given["checkpoint"])
    dataset = _dataset(image, given, has_look=NONE in segmenter.fits)
    tasks = _tasks(dataset, targets, image.is_dir())
    paths = [path for task in tasks for path in task.targets.paths]
    unprompted = (task.targets.mask for task in tasks if not task.example.hints)
    lists = class_lists(unprompted, segmenter.classes)
    inputs = [*dataset.inputs, *model_files(model, segmenter)]
    check_outputs([coco] if coco else [], inputs, *paths, *lists)
    kinds = {kind_of(each.hints) or NONE for each in dataset.examples}
    if targets.samples and not all(segmenter.fit_for(kind).is_random for kind in kinds):
        raise InputError(f"{model}: has no posterior to draw --samples from; use pac-bayes")
    segmenter.prepare(kinds)
    kinds = {kind_of(task.example.hints) or NONE for task in tasks if not task.kept}
    segmenter.prepare(kinds, model)  # only the masks that it writes are worth a warning
    if NONE in segmenter.fits and kinds - {NONE} and not any(given[key] for key in _PROMPTS):
        note(f"Using the prompts in {image}. To do without, put the pictures in their own folder.")
    for path, text in lists.items():
        write_output(path, text)

    terminal = Terminal(dataset.left_out)
    predictor = job.Predictor(segmenter, given["seed"], with_coco=coco is not None, name=model)
    network = bool(segmenter.checkpoints)
    with Workers(given["jobs"], given["scheduler"], inner_threads=network) as workers:
        outcomes = job.predict(predictor, tasks, workers, resume=given["resume"])
        done = list(terminal.results(outcomes, len(tasks), "Predicting"))
    done.sort(key=lambda prediction: prediction.name)
    if coco and done:
        write_output(coco, job.coco_file(done))
    if image.is_dir():
        _summarise(done, len(terminal.failures), output)
    elif done and done[0].kept:
        warn(f"{tasks[0].targets.mask}: left alone, since it was saved in the editor")
    terminal.exit_if_failed()


def _check_endings(targets: "Targets", is_batch: bool) -> None:
    """A name must not promise another format, or a file where a folder is written."""
    paths = {"-o": targets.mask, "--cutout": targets.cutout}
    paths |= {"--overlay": targets.overlay, "--confidence": targets.confidence}
    for option, path in paths.items():
        if path is None or path.is_dir():
            continue
        ending = path.suffix.lower()
        allowed: tuple[str, ...] = (".png", ".jpg", ".jpeg") if option == "--overlay" else (".png",)
        if is_batch and ending in allowed:
            raise click.UsageError(f"with a folder of pictures, {option} is a folder, not {path}")
        allowed += TIFF_ENDINGS if option == "--cutout" else ()
        if not is_batch and ending and ending not in allowed:
            raise click.UsageError(f"{option} {path}: the name must end in {' or '.join(allowed)}")


def _dataset(image: Path, given: dict[str, Any], has_look: bool) -> "Dataset":
    from segcli.io.annotations.boxes import Boxes, Object
    from segcli.io.datasets.dataset import load_pictures
    from segcli.model.segmenter import NO_LOOK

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
    )
    sources = sources.absolute() if given["scheduler"] else sources
    dataset = load_pictures(sources, has_prompt=bool(boxes or clicks), has_look=has_look)
    if dataset is None:
        raise click.UsageError(
            f"say what to cut out: --box, --trimap, --scribbles, --click or --prior; {NO_LOOK}"
        )
    typed = Boxes([Object(box) for box in boxes]) if boxes else None
    dataset.examples = [replace(e, box=typed or e.box, clicks=clicks) for e in dataset.examples]
    return dataset


def _tasks(dataset: "Dataset", targets: "Targets", is_batch: bool) -> "list[Task]":
    from segcli.batch.targets import Task
    from segcli.io.overwriting import check_output_folders

    if is_batch:
        check_output_folders(replace(targets, samples=0).paths, dataset.folders)
    return [Task.of(each, targets.named(each.name, folders=is_batch)) for each in dataset.examples]


def _summarise(done: "Sequence[Prediction]", failed: int, output: Path) -> None:

    kept = sum(each.kept for each in done)
    resumed = sum(each.resumed and not each.kept for each in done)
    counts = {"written": len(done) - resumed - kept, "already there": resumed}
    counts |= {"saved in the editor and left alone": kept, "failed": failed}
    said = [f"{count} {what}" for what, count in counts.items() if count or what == "written"]
    note(f"Masks in {output}: {', '.join(said)}.")
    doubts = [(each.doubt, each.name) for each in done if each.doubt is not None]
    if doubts:
        note("Least sure first, with the PASCAL loss that each confidence map expects:")
    for doubt, name in sorted(doubts, key=lambda pair: -pair[0]):
        show(f"{printable(name)}\t{doubt:.4f}\n")

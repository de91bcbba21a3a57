"""Losses and seconds a picture on the `even` halves, beside other tools, on one core.

python -m benchmarks.accuracy [--data DIR] [--sam]
"""

import time

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets, peers
from segcli import Prompt, load_model
from segcli.classifiers.sam import sam_logits
from segcli.classifiers.sam_network import embed
from segcli.decoders.segmentation import Segmentation
from segcli.imaging.resize import resize
from segcli.imaging.view import View
from segcli.metrics.losses import grabcut, pascal
from segcli.prompts.marks import impose_marks
from segcli.training.clicking import clicks_to_reach

SAM = load_model("sam").classifiers["sam"]


def ours(name):
    model = load_model(name)
    return lambda picture, prompt, marks: model.segment(picture, prompt).mask


def peer(tool):
    return lambda picture, prompt, marks: tool(picture, marks)


def opencv(picture, prompt, marks):
    return peers.opencv(picture, marks, strokes=prompt.kind == "scribbles")


def sam_alone(picture, prompt, marks):
    """The very logits that the sam model weighs, cut at zero, with the marks imposed."""
    logits = sam_logits(View(picture), prompt, marks, SAM.checkpoint)
    return impose_marks(marks, resize(logits, marks.shape) > 0)


def measure(tool, cases):
    """(pictures, 3): GrabCut and PASCAL loss in percent, and CPU seconds."""
    tool(cases[0].view.picture, *cases[0][1:3])  # imports and compilation are not timed here
    rows = []
    for view, prompt, marks, truth in cases:
        start = time.process_time()
        mask = tool(view.picture, prompt, marks)
        seconds = time.process_time() - start
        rows.append([100 * truth.score(grabcut, mask), 100 * truth.score(pascal, mask), seconds])
    return np.array(rows)


def cell(rows):
    return "{:.2f} / {:.2f}, {:.2f} s".format(*rows.mean(axis=0))


def clicks(tool, data):
    counts = []
    for prompted in datasets.prompted(data, "lasso", "even"):
        view, _, _, truth = prompted.read()

        def segment(prompt, picture=view.picture):
            return Segmentation.of_mask(tool(picture, prompt, prompt.marks(picture.shape[:2])))

        counts.append([*clicks_to_reach(segment, Prompt(), truth)[0].values()])
    return "{:.2f} / {:.2f}".format(*np.mean(counts, axis=0))


@click.command()
@datasets.data_option
@click.option("--sam", "with_sam", is_flag=True, help="Compare the sam model with SAM alone.")
def main(data, with_sam):
    tools = {"local": ours("local"), "paper": ours("paper"), "OpenCV": opencv}
    tools |= {"random walker": peer(peers.random_walker), "pymatting": peer(peers.closed_form)}
    if with_sam:
        tools = {"sam": ours("sam"), "SAM alone": sam_alone}
        SAM.prepare()
    rows = []
    with threadpool_limits(1):
        for task in datasets.TASKS:
            cases = [prompted.read() for prompted in datasets.prompted(data, task, "even")]
            for case in cases if with_sam else ():
                embed(case.view, SAM.checkpoint)
            # Those two need both sides marked, and take many seconds where little is.
            unfit = () if datasets.TASKS[task][1] == "trimap" else ("random walker", "pymatting")
            found = {
                name: measure(tool, cases) for name, tool in tools.items() if name not in unfit
            }
            cells = [cell(found[name]) if name in found else "" for name in tools]
            if not with_sam:
                cells.append(f"{found['OpenCV'][:, 2].sum() / found['local'][:, 2].sum():.1f}×")
            rows.append([task, *cells])
        clicking = {name: tools[name] for name in tools if name in ("local", "sam", "SAM alone")}
        counts = [f"{name}: {clicks(tool, data)}" for name, tool in clicking.items()]
    print("GrabCut / PASCAL loss in percent, mixed pixels ignored, and CPU time a picture.\n")
    print(datasets.table(["Prompt", *tools] + ["`local` against OpenCV"] * (not with_sam), rows))
    print("\nClicks to 85% / 90% IoU.", "; ".join(counts))


if __name__ == "__main__":
    main()

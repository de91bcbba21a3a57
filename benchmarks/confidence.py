"""How good the confidence maps are on `even`, and how well they find the worst masks.

python -m benchmarks.confidence [--data DIR] [--sam]
"""

from unittest.mock import patch

import click
import numpy as np
from scipy.stats import spearmanr

from benchmarks import datasets
from segcli import load_model
from segcli.decoders.segmentation import expected_object_loss
from segcli.inference import in_face
from segcli.metrics.losses import grabcut, pascal

WORST, REVIEWED = 5, 8


def measure(model, prompted):
    view, prompt, _, truth = prompted.read()
    result = model.segment(view, prompt)
    with patch.object(in_face, "graph_cut", wraps=in_face.graph_cut) as counted:
        chances = result.confidence()
    cuts = counted.call_count + len(model.fit_for(prompt.kind).decoder.stages)
    hard, loss = (truth.score(each, result.mask) for each in (grabcut, pascal))
    return (
        truth.brier(result.labels, result.label_confidence),
        hard,
        cuts,
        expected_object_loss(chances),
        loss,
    )


def row(data, name, task):
    model = load_model(name)
    found = [measure(model, prompted) for prompted in datasets.prompted(data, task, "even")]
    brier, hard, cuts, doubts, losses = np.transpose(found)
    caught = set(np.argsort(losses)[-WORST:]) & set(np.argsort(doubts)[-REVIEWED:])
    return [
        f"{name}, {task}",
        f"{brier.mean():.4f}",
        f"{brier.mean() / hard.mean():.2f}",
        f"{np.median(cuts):.0f}",
        f"{spearmanr(doubts, losses).statistic:.2f}",
        len(caught),
    ]


@click.command()
@datasets.data_option
@click.option("--sam", "with_sam", is_flag=True, help="Measure the sam model as well.")
def main(data, with_sam):
    runs = [("paper", "lasso"), ("local", "lasso"), ("local", "box"), ("local", "scribbles")]
    if with_sam:
        runs += [("sam", task) for task in ("lasso", "box", "scribbles")]
    header = ["Model, prompt", "Brier", "Against the hard mask", "Cuts (median)"]
    header += ["Rank correlation", f"Of the worst {WORST}, in the first {REVIEWED}"]
    print(datasets.table(header, [row(data, *run) for run in runs]))


if __name__ == "__main__":
    main()

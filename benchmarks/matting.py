"""The GrabCut loss on all nine matting photos, each from a model that never saw it.

python -m benchmarks.matting [--data DIR]

The bundled model learned from the `odd` five. A twin learns from the `even` four instead.
"""

import click
import numpy as np

from benchmarks import bundle, datasets, peers
from segcli import load_model
from segcli.training.losses import grabcut


@click.command()
@datasets.data_option
def main(data):
    config = bundle.config_for("local", "trimap")
    twin = bundle.trainer(config).learn("trimap", bundle.curriculum(data, config, matting="even"))
    rows = []
    for split, model in (("even", load_model("local")), ("odd", twin)):
        for lesson in datasets.lessons(data, "matting", split):
            picture, prompt, marks, truth = lesson.case()
            masks = [model.segment(picture, prompt).mask]
            masks += [tool(picture, marks) for tool in (peers.opencv, peers.closed_form)]
            rows.append([lesson.example.name, *(100 * truth.score(grabcut, m) for m in masks)])
    rows = [*sorted(rows), ["mean", *np.mean([row[1:] for row in rows], axis=0)]]
    shown = [[name, *(f"{loss:.2f}" for loss in losses)] for name, *losses in rows]
    print(datasets.table(["Photo", "local", "OpenCV", "pymatting"], shown))


if __name__ == "__main__":
    main()

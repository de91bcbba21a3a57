"""The GrabCut loss on all nine matting photos, each from a model that never saw it.

python -m benchmarks.matting [--data DIR]

The bundled model learned from the `odd` five. A twin learns from the `even` four instead.
"""

import click
import numpy as np

from benchmarks import bundle, datasets, peers
from segcli import load_model
from segcli.metrics.losses import grabcut
from segcli.training.cases import Cases


@click.command()
@datasets.data_option
def main(data):
    config = bundle.config_for("local", "trimap")
    learned = bundle.trainer(config).learn(Cases("trimap", bundle.curriculum(data, config, "even")))
    twin = load_model("local").with_fit("trimap", learned.fit)
    rows = []
    for split, model in (("even", load_model("local")), ("odd", twin)):
        for prompted in datasets.prompted(data, "matting", split):
            view, prompt, marks, truth = prompted.read()
            masks = [model.segment(view, prompt).mask]
            masks += [tool(view.picture, marks) for tool in (peers.opencv, peers.closed_form)]
            rows.append([prompted.example.name, *(100 * truth.score(grabcut, m) for m in masks)])
    rows = [*sorted(rows), ["mean", *np.mean([row[1:] for row in rows], axis=0)]]
    shown = [[name, *(f"{loss:.2f}" for loss in losses)] for name, *losses in rows]
    print(datasets.table(["Photo", "local", "OpenCV", "pymatting"], shown))


if __name__ == "__main__":
    main()

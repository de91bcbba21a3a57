"""Where the time of each job goes, on one core. It needs Linux and its `perf`.

    python -m benchmarks.shares [--data DIR] [local|pretrained|deep]...

Samples are counted by the library that they fall in. Matrix products and maximum flow are what the
methods cannot do without, so the rest is the most that better code could save.
"""

import os
import subprocess
import sys
from collections import Counter

from benchmarks import datasets
from benchmarks.speed import Track, model_for
from benchmarks.timing import ROOT, compiled, on_cores, segcli

LIBRARIES = {
    "Matrix products": ("openblas",),
    "Networks": ("onnxruntime", "libtorch"),
    "Maximum flow": ("maxflow",),
    "NumPy's other loops, and copying": ("multiarray", "libc.", "libm."),
    "Python": ("libpython", "python3"),
}


def sampled(work, *arguments):
    """Each kind of library's share."""
    record, command = work / "perf.data", [sys.executable, "-m", "segcli", *map(str, arguments)]
    with on_cores(1):
        recorder = ["perf", "record", "-e", "cpu-clock", "-F", "499", "-o", record]
        subprocess.run([*recorder, *command], cwd=ROOT, capture_output=True, check=True)
    files = subprocess.check_output(["perf", "script", "-F", "ip,dso", "-i", record], text=True)
    kinds = Counter(map(_kind, files.splitlines()))
    return [f"{kinds[each] / kinds.total():.0%}" for each in (*LIBRARIES, "Other")]


def _kind(sample):
    file = sample.rpartition("/")[2]
    return next((kind for kind, own in LIBRARIES.items() if any(e in file for e in own)), "Other")


def _predicting(track, *arguments):
    os.environ["SEGCLI_CACHE"] = str(track.folder())
    return sampled(track.scratch, "predict", *arguments, "-o", track.folder())


def _table(rows):
    return datasets.table(["Work", *LIBRARIES, "Other"], rows)


def local(data, work):
    compiled(ROOT)
    track, sets = Track(data.absolute(), work, 1), data.absolute() / "sets"
    rows = [
        ["The `even` lassos", *_predicting(track, *track.batch("lasso"))],
        ["The `even` boxes", *_predicting(track, *track.batch("box"))],
    ]
    for name in "membranes", "streets", "nuclei":
        arguments = sets / name / "test/images", "--model", model_for(track, name, ROOT)
        rows.append([f"The test {name}", *_predicting(track, *arguments)])
    training = "train", sets / "membranes/train", *datasets.LOCAL, "-o", work / "model.json"
    return _table([*rows, ["Training on membranes", *sampled(work, *training)]])


def _with_network(data, work, features):
    """`--quick` only shortens the training, so its model takes as long to predict."""
    track, folder = Track(data.absolute(), work, 1), data.absolute() / "sets/streets"
    model = work / f"{features}.json"
    segcli("train", folder / "train", "--features", features, "--quick", "-o", model)
    shares = _predicting(track, folder / "test/images", "--model", model)
    return _table([[f"The test streets, `{features}`", *shares]])


def pretrained(data, work):
    return _with_network(data, work, "pretrained")


def deep(data, work):
    return _with_network(data, work, "deep")


main = datasets.command(__doc__, local, pretrained, deep)

if __name__ == "__main__":
    main()

"""The table of `predict --objects`."""

from collections.abc import Iterable
from itertools import chain

from segcli.batch.predictor import Prediction
from segcli.report.spreadsheet import csv_of, for_excel

_HEADER = ("name", "object", "class", "area", "x", "y", "x0", "y0", "x1", "y1", "score")


def objects_text(predictions: Iterable[Prediction]) -> str:
    rows = (
        (each.name, number, label, area, round(x, 2), round(y, 2), *corners, score)
        for each in predictions
        for number, label, area, (x, y), corners, score in each.objects
    )
    return for_excel(csv_of(chain([_HEADER], rows)))

"""The table of `predict --objects`."""

from collections.abc import Iterable
from itertools import chain

from segcli.batch.predictor import Prediction
from segcli.imaging.measures import COLUMNS
from segcli.report.spreadsheet import csv_of, for_excel


def objects_text(predictions: Iterable[Prediction]) -> str:
    rows = ((each.name, *row.values()) for each in predictions for row in each.objects)
    return for_excel(csv_of(chain([("name", *COLUMNS)], rows)))

"""`batch/predict.py` imports this name from here. It is defined in `coco.py`."""

from segcli.io.formats.coco import CocoImage as CocoImage

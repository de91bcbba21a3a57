import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as reference

from segcli.files.annotations.coco_output import annotation


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)), st.sampled_from([1, 40]))
def test_encoding_is_that_of_pycocotools(cells, zoom):
    mask = cells.repeat(zoom, 0).repeat(zoom, 1)
    ours, theirs = annotation(mask, 1), reference.encode(np.asfortranarray(mask, np.uint8))
    assert ours["segmentation"] == {"size": theirs["size"], "counts": theirs["counts"].decode()}
    assert ours["area"] == reference.area(theirs)
    assert ours["bbox"] == reference.toBbox(theirs).tolist()

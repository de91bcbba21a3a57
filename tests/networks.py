"""For the tests that run a pretrained network."""

from importlib.util import find_spec

import pytest

needs_torch = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")),
    reason="neither the sam nor the deep extra is installed",
)

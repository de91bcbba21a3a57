"""For the tests that run a pretrained network. `conftest.py` makes them slow, or skips them."""

import pytest

needs_torch = pytest.mark.needs_torch

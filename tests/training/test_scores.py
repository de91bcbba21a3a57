import numpy as np
import pytest
from scipy.stats import bootstrap

from segcli.training.scores import Row


@pytest.mark.parametrize("count", [2, 13, 150])
def test_the_interval_is_scipys_percentile_bootstrap(count):
    values = np.random.default_rng(count).random(count) ** 3
    row = Row("model", per_image={str(n): {"loss": each} for n, each in enumerate(values)})
    expected = bootstrap([values], np.mean, n_resamples=2000, batch=100, method="percentile", rng=0)
    assert row.interval("loss") == pytest.approx([*expected.confidence_interval])

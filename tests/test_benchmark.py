"""The real GrabCut benchmark, end to end."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def scores(segcli, shared):
    def on_even(*flags):
        result = segcli("eval", shared / "grabcut", "--split", "even", *flags, "--json", "-")
        assert "trained on" not in result.stderr
        return json.loads(result.stdout)["rows"]

    return on_even


def test_the_papers_model_learns(segcli, scores, shared, tmp_path):
    learned, equal = tmp_path / "learned.json", tmp_path / "equal.json"
    train = ["train", shared / "grabcut", "--split", "odd", "--features", "paper"]
    segcli(*train, "-o", learned)
    segcli(*train, "-o", equal, "--iterations", 0)
    after, before = scores("--model", learned, "--model", equal)
    assert after["grabcut"] <= min(0.055, before["grabcut"] - 0.005)
    assert after["pascal"] <= 0.041


def test_the_default_model_on_trimaps(scores):
    (row,) = scores("--brier")
    assert row["grabcut"] <= 0.042
    assert row["pascal"] <= 0.033
    assert row["brier"] <= 0.85 * row["grabcut"]  # a hard mask's Brier score is its GrabCut loss


def test_the_default_model_on_boxes(scores):
    (row,) = scores("--prompt", "box")
    losses = [each["grabcut"] for name, each in row["per_image"].items() if name != "cross"]
    assert sum(losses) / len(losses) <= 0.06


@pytest.mark.parametrize(("folder", "limit"), [("scribbles", 0.16), ("scribbles-dense", 0.055)])
def test_the_default_model_on_scribbles(scores, shared, folder, limit):
    (row,) = scores("--scribbles", shared / "grabcut" / folder)
    assert row["pascal"] <= limit

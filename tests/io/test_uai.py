import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcli.errors import InputError
from segcli.io.uai import read_evidence, read_network

MODEL = "MARKOV\n2\n2 3\n2\n1 0\n2 1 0\n\n2\n0.25 0.75\n\n6\n1 2\n3 4\n0 6e0\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("uai") / "file"

    def save(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        "\ufeff" + MODEL.replace("\n", "\r\n"),
        MODEL.replace("MARKOV", "BAYES"),
        MODEL.lower().replace("\n", "\t"),
    ],
)
def test_the_last_variable_of_a_scope_changes_fastest(saved, text):
    network = read_network(saved(text))
    first, _, pair = network.tables(np.exp(network.scores))
    assert first == pytest.approx([0.25, 0.75])
    assert pair == pytest.approx(np.array([[1, 3, 0], [2, 4, 6]]))


def test_entries_beyond_a_floats_range_keep_their_value(saved):
    network = read_network(saved("MARKOV 1 2 1 1 0 2 1e-400 1e400"))
    assert network.scores == pytest.approx([-400 * np.log(10), 400 * np.log(10)])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (MODEL, "", "line 1: the file ends before MARKOV"),
        ("MARKOV", "FG", "line 1: found 'FG', expected MARKOV or BAYES"),
        ("MARKOV\n2", "MARKOV\n0", "line 2: the network has no variables"),
        ("MARKOV\n2", "MARKOV\n99999999999", "line 2: 99999999999 variables are declared"),
        ("MARKOV\n2", "MARKOV\n" + "9" * 5000, "line 2: found '9999"),
        ("2 3", "2 3000000000", "line 3: found '3000000000', expected the size of variable 1"),
        ("2 3", "2 0", "line 3: found '0'"),
        ("2 1 0", "2 1 2", "line 6: found '2', expected a variable of factor 1, from 0 to 1"),
        ("2 1 0", "2 1 1", "line 6: factor 1 names a variable twice"),
        ("\n6\n", "\n5\n", "line 11: factor 1 declares 5 entries, not 6"),
        ("0 6e0\n", "", "line 11: 6 entries of factor 1 are declared, but the file ends"),
        ("6e0", "6 7", "line 14: found '7', expected the end of the file"),
        *(
            ("0.75", word, f"line 9: found '{word}', expected an entry of factor 0")
            for word in ("0,75", "-1", "nan", "inf", "-inf")
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_model_says_where(saved, old, new, message):
    with pytest.raises(InputError, match=f"file, {message}"):
        read_network(saved(MODEL.replace(old, new)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "c modèle à 2 variables\nc\n" + MODEL,
        MODEL.replace("\n", " # 7 entrées\r\n"),
        MODEL.replace("\n", "\r  c 1 2\r"),
        "% 3\n" + MODEL.replace("0.75", "0.75// 9") + "c the end",
    ],
)
def test_comments_change_nothing(saved, text, encoding):
    assert (read_network(saved(text, encoding)).scores == read_network(saved(MODEL)).scores).all()


def test_comments_count_as_lines(saved):
    with pytest.raises(InputError, match="line 3: found 'FG'"):
        read_network(saved("c one\n# two\nFG"))


@given(st.integers(0, len(MODEL)), st.integers(0, 4), st.text("0129 -.e\n²x", max_size=4))
def test_a_damaged_model_is_read_or_refused(saved, place, length, text):
    try:
        network = read_network(saved(MODEL[:place] + text + MODEL[place + length :]))
    except InputError as error:
        assert ", line " in str(error)
    else:
        assert (network.scores < np.inf).all()


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("0", {}),
        ("1\n0\n", {}),
        ("1 1 2", {1: 2}),
        ("c seen\n1 1 2 # wet", {1: 2}),
        ("1\n1 1 2", {1: 2}),
        ("\ufeff2\r\n1 2\r\n0 0\r\n", {1: 2, 0: 0}),
        ("1\n2 1 2 0 0", {1: 2, 0: 0}),
    ],
)
def test_both_layouts_of_evidence(saved, text, evidence):
    network = read_network(saved(MODEL))
    assert read_evidence(saved(text), network) == evidence


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends before the number of observations"),
        ("1 2 0", "expected an observed variable, from 0 to 1"),
        ("1 0 2", "expected a label of variable 0, from 0 to 1"),
        ("2 0 0 0 1", "observed as both 0 and 1"),
        ("2 0 0 1", "ends before a label of variable 1"),
        ("2\n1 0 0\n1 0 1", "only one sample"),
    ],
)
def test_malformed_evidence_names_the_cause(saved, text, message):
    network = read_network(saved(MODEL))
    with pytest.raises(InputError, match=message):
        read_evidence(saved(text), network)


def test_labels_that_no_table_holds_are_limited(saved):
    assert len(read_network(saved("MARKOV 10 " + "100000 " * 10 + "0")).scores) == 10**6
    with pytest.raises(InputError, match="1,100,000 labels in all; the limit is 1,000,000"):
        read_network(saved("MARKOV 11 " + "100000 " * 11 + "0"))


def test_a_comment_may_be_in_any_encoding(saved):
    network = read_network(saved("c две переменные\n" + MODEL, "cp1251"))
    assert (network.scores == read_network(saved(MODEL)).scores).all()

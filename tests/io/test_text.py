from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from segcli.batch.config import read_config
from segcli.batch.journal import Journal
from segcli.errors import InputError
from segcli.io.edits import read_history
from segcli.io.formats.readers import read_entries
from segcli.io.labels.priors import read_prior
from segcli.io.text import parse_json, read_text, read_xml, read_yaml
from segcli.model.loading import load_model


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("text") / "file"


@given(st.text(st.characters(exclude_characters="\0\r\ufeff", exclude_categories=["Cs"])))
@example("name,x0\nقطة.png,6")
@example("20° 猫dogкот")
def test_unicode_is_read_as_it_was_saved(file, text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_bytes(text.encode(encoding))
        assert read_text(file) == text


@given(st.binary())
def test_any_bytes_are_some_text_or_a_question(file, data):
    file.write_bytes(data)
    with suppress(InputError):
        assert "\r" not in read_text(file)


def test_yaml_may_have_aliases_and_comments(file):
    file.write_bytes("a: &a [cat, no]  # кошка\nnames: *a".encode())
    assert read_yaml(file)["names"] == ["cat", "no"]


LAUGHS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_yaml, LAUGHS, "longer than 1,000,000 characters"),
        (read_yaml, f"a: &a {'x' * 2000}\nb: [{'*a,' * 600}]", "longer than 1,000,000 characters"),
        (read_yaml, "[" * 100 + "]" * 100, "nested more than 64 deep"),
        (read_yaml, "- " * 100_000, "nested more than 64 deep"),
        (read_xml, "<a>" * 100 + "</a>" * 100, "nested more than 64 deep"),
        (read_xml, '<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><a/>', "declares attributes"),
        (read_xml, f'<a xmlns="{"x" * 1001}"/>', "namespace is longer than 1,000 characters"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else None,
)
def test_a_small_file_that_would_unfold_without_end_is_refused(file, read, text, cause):
    file.write_text(text)
    with pytest.raises(InputError, match=cause):
        read(file)


@pytest.mark.parametrize("depth", [100, 900, 5000])
@pytest.mark.parametrize(
    ("template", "read"),
    [
        ("seed = {}", lambda path: read_config(path, {})),
        ('{{"shapes": [], "flags": {}}}', lambda path: read_entries(path.rename(f"{path}.json"))),
        ('{{"format": "segcli-model", "version": {}}}', load_model),
        ('{{"format": "segcli-edits", "version": {}}}', read_history),
        (
            '{{"run": "", "steps": [], "more": {}}}',
            lambda path: Journal(path.with_suffix(""), "").load(),
        ),
    ],
    ids=["config", "boxes", "model", "edits", "journal"],
)
def test_every_reader_refuses_deep_nesting(tmp_path, template, read, depth):
    path = tmp_path / "file.partial"
    path.write_text(template.format("[" * depth + "]" * depth))
    with pytest.raises(
        InputError, match=r"^[^\n]*file\.partial(\.json)?: [^\n]*(nested|damaged)[^\n]{0,80}$"
    ):
        read(path)


def test_deep_keys_and_array_headers_are_refused_too(tmp_path):
    (tmp_path / "a.toml").write_text("seed" + ".a" * 2000 + " = 1")
    with pytest.raises(InputError, match="nested"):
        read_config(tmp_path / "a.toml", {})
    header = b"[" * 5000 + b"\n"
    (tmp_path / "a.npy").write_bytes(
        np.lib.format.magic(1, 0) + len(header).to_bytes(2, "little") + header
    )
    with pytest.raises(InputError, match="not a NumPy array"):
        read_prior(tmp_path / "a.npy")


def test_a_key_with_two_values_is_refused():
    assert parse_json('{"a": 1, "a": 1}') == {"a": 1}
    with pytest.raises(InputError, match="'shapes' has two values"):
        parse_json('{"shapes": [1], "shapes": []}')

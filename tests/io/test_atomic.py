import errno
from pathlib import Path

import pytest

from segcli.io.atomic import remove_drafts, write_bytes, write_text


def test_folders_are_made_and_links_followed(tmp_path):
    target = tmp_path / "new" / ("x" * 250)
    write_text(target, "old")
    (tmp_path / "link").symlink_to(target)
    write_text(tmp_path / "link", "né")
    assert target.read_text("utf-8") == "né" and list(target.parent.iterdir()) == [target]


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def fill(draft, data):
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device", str(draft))

    write_bytes(tmp_path / "a", b"old")
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(OSError) as caught:
        write_bytes(tmp_path / "a", b"new")
    assert caught.value.filename == str(tmp_path / "a")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_only_the_named_files_drafts_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "replace", lambda draft, target: None)  # killed before the rename
    write_bytes(tmp_path / "a", b"a")
    write_bytes(tmp_path / "b", b"b")
    remove_drafts([tmp_path / "a"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"b"]

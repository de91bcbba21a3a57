"""Which weights a name stands for, and what is cached under them. No test here uses the network."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from segcli import InputError, load_model
from segcli.classifiers import dino, sam, storage
from segcli.classifiers.storage import REVISIONS, fetch_checkpoint
from segcli.model.loading import model_digest
from segcli.training.config import Config
from segcli.training.start import start_digest, start_from
from segcli.warnings import collecting
from tests.networks import needs_torch, save_backbone
from tests.scenes import write

(SAM,) = load_model("sam").checkpoints
NEWER = "1" * 40

pytestmark = pytest.mark.usefixtures("network_cache")


def made_up(folder, weights):
    write(folder / "config.json", "{}")
    write(folder / "model.safetensors", weights)
    return folder


def overwrite(file, data):
    """Change a file's contents, but not its size, inode or modification time."""
    before = file.stat()
    assert len(data) == before.st_size
    file.write_bytes(data)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


class Hub:
    """A made-up cache folder, and a hub that is out of reach until `is_online` is set."""

    def __init__(self, cache):
        self.cache, self.is_online, self.requests = cache, False, 0

    def add(self, name, revision, is_main=False):
        repository = self.cache / f"models--{name.replace('/', '--')}"
        if is_main:
            write(repository / "refs/main", revision)
        return made_up(repository / "snapshots" / revision, revision)

    def answer(self, *_, **__):
        self.requests += 1
        if not self.is_online:
            raise ConnectionError("no route")
        return SimpleNamespace(size=88_249_960)

    def download(self, name, file, revision):
        self.answer()
        self.add(name, revision or NEWER, is_main=not revision)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    import huggingface_hub.constants

    hub = Hub(tmp_path / "hub")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", hub.answer)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.download)
    storage._download.cache_clear()
    yield hub
    storage._download.cache_clear()


def test_every_default_checkpoint_is_pinned():
    assert {SAM, dino.CHECKPOINT} == REVISIONS.keys()


@pytest.mark.parametrize("name", REVISIONS)
def test_the_pinned_revision_is_fetched_once_whatever_main_holds(hub, name):
    hub.add(name, NEWER, is_main=True)
    hub.is_online = True
    assert fetch_checkpoint(name).folder.name == REVISIONS[name]
    hub.is_online, hub.requests = False, 0
    storage._download.cache_clear()
    assert fetch_checkpoint(name).folder.name == REVISIONS[name] and not hub.requests


def test_a_download_is_announced_once_with_its_size(hub, capsys):
    hub.is_online = True
    for _ in range(2):
        fetch_checkpoint(dino.CHECKPOINT)
        storage._download.cache_clear()
    said = capsys.readouterr()
    assert said.err.count("Downloading facebook/dinov2-small (88 MB)") == 1 and not said.out


def test_a_download_that_broke_off_is_taken_up_again(hub):
    (hub.add(SAM, REVISIONS[SAM]) / "model.safetensors").unlink()
    with pytest.raises(InputError, match="cannot download"):
        fetch_checkpoint(SAM)
    hub.is_online = True
    assert (fetch_checkpoint(SAM).folder / "model.safetensors").exists()


def test_offline_the_revision_that_an_earlier_release_cached_serves_under_its_own_digest(hub):
    hub.add(SAM, NEWER, is_main=True)
    with collecting() as warnings:
        assert fetch_checkpoint(SAM).folder.name == NEWER
    assert [NEWER in each.cause for each in warnings] == [True]
    model = load_model("sam")
    before = model_digest(model)
    hub.add(SAM, REVISIONS[SAM])
    assert model_digest(model) != before


def test_a_new_revision_of_another_name_has_another_digest(hub):
    model, digests = load_model("sam", checkpoint="someone/sam"), set()
    for revision in ("0" * 40, NEWER):
        hub.add("someone/sam", revision, is_main=True)
        digests |= {model_digest(model), fetch_checkpoint("someone/sam").digest}
    assert len(digests) == 4 and not hub.requests


@needs_torch
def test_offline_a_checkpoint_that_was_never_fetched_fails_at_the_first_request(hub):
    model = load_model("sam")
    assert model_digest(model) and not hub.requests
    with pytest.raises(InputError, match=r"no route.*the connection.*hf download"):
        model.prepare(["box"])
    assert hub.requests == 1


@pytest.mark.parametrize("file", ["model.safetensors", "config.json"])
def test_a_file_replaced_with_the_same_date_changes_the_models_digest(tmp_path, file):
    model = load_model("sam", checkpoint=made_up(tmp_path, "ab"))
    before = model_digest(model)
    os.utime(tmp_path / file, (0, 0))
    assert model_digest(model) == before
    overwrite(tmp_path / file, b"[]")
    assert model_digest(model) != before


@needs_torch
def test_a_run_that_downloads_its_network_has_the_digest_of_its_resumption(hub, monkeypatch):
    monkeypatch.setattr(sam, "load_network", fetch_checkpoint)
    hub.is_online, config = True, Config(prompt="box", features="sam")
    first = start_digest(config, start_from(config))
    assert hub.requests and start_digest(config, start_from(config)) == first


@needs_torch
def test_a_deep_runs_digest_follows_its_backbone(tmp_path):
    config = Config(prompt="none", features="deep", checkpoint=str(made_up(tmp_path, "old")))
    before = start_digest(config, start_from(config))
    overwrite(tmp_path / "model.safetensors", b"new")
    assert start_digest(config, start_from(config)) != before


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of a file's last change")
def test_large_weights_are_read_again_only_when_they_have_changed(tmp_path, monkeypatch):
    def digest_in_a_new_run():
        storage._remembered_sha256.cache_clear()
        return fetch_checkpoint(str(tmp_path)).digest

    made_up(tmp_path, bytes(2**21))
    hashed, file_digest = [], storage.hashlib.file_digest
    monkeypatch.setattr(
        storage.hashlib,
        "file_digest",
        lambda file, name: hashed.append(file.name) or file_digest(file, name),
    )
    first = digest_in_a_new_run()
    assert digest_in_a_new_run() == first
    assert sum(name.endswith("safetensors") for name in hashed) == 1
    overwrite(tmp_path / "model.safetensors", bytes(2**21 - 1) + b"1")
    assert digest_in_a_new_run() != first


def test_new_weights_are_never_served_the_embeddings_of_the_old(hub, tmp_path):
    def features(checkpoint):
        colours = np.random.default_rng(0).random((3, 28, 28))
        return dino.patch_features(colours, (2, 2), str(checkpoint))

    old, new, expected = tmp_path / "old", tmp_path / "new", []
    for seed, folder in enumerate([old, new]):
        save_backbone(folder, seed)
        expected.append(features(folder))
        snapshot = hub.add("someone/dino", str(seed) * 40, is_main=True)
        shutil.copytree(folder, snapshot, dirs_exist_ok=True)
        assert np.array_equal(features("someone/dino"), expected[seed])
    assert not np.array_equal(*expected)
    overwrite(old / "model.safetensors", (new / "model.safetensors").read_bytes())
    assert np.array_equal(features(old), expected[1])

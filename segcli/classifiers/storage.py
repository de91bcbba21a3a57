"""What a network keeps on the disk: its checkpoint, and its embeddings of pictures."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from segcli.errors import InputError, naming
from segcli.warnings import warn

T = TypeVar("T")

REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
}
"""The commit of each default checkpoint. Saved models hold only the name, so these never change."""

_HUB_FILES = ("config.json", "model.safetensors")
_WEIGHT_FILES = ("config.json", "*.safetensors", "*.index.json", "pytorch_model*.bin")
_HUB_SECONDS = 5
_BYTES_QUICK_TO_HASH = 2**20
_MISSES_A_SWEEP = 16
"""Looking through a full cache takes a while, so that is not done for every new entry."""
_misses = count()


class Checkpoint(NamedTuple):
    """A network's files as they are at this moment. Whatever it computes is cached under this."""

    name: str
    folder: Path
    digest: str


def fetch_checkpoint(name: str) -> Checkpoint:
    """Find a folder or a name on the Hugging Face hub, and download it if need be."""
    with loading(name):
        if not (Path(name).is_dir() or _snapshot(name, REVISIONS.get(name))):
            _download(name)
        return _local_checkpoint(name)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Name the checkpoint in any error. The libraries that read one share no base class."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name}: cannot load this checkpoint ({_cause(error)}); "
            "pass a folder with a whole copy as --checkpoint"
        ) from error


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


def weights_digest(name: str) -> str | None:
    """The digest of the weights that this name loads, or None if they are not on this machine."""
    try:
        return _local_checkpoint(name).digest
    except (OSError, ValueError):  # A model can answer some prompts without them.
        return None


def through_disk_cache(function: Callable[..., T], *arguments: object, limit: str = "2G") -> T:
    """Call a function unless its result is on the disk. The cache is kept near `limit`."""
    from joblib import Memory
    from platformdirs import user_cache_dir

    folder = Path(os.environ.get("SEGCLI_CACHE") or user_cache_dir("segcli"))
    with naming(f"the cache {folder}, which SEGCLI_CACHE can move"):
        folder.mkdir(0o700, parents=True, exist_ok=True)  # Embeddings tell much of the pictures.
        memory = Memory(folder, verbose=0)
        remembered = memory.cache(function)
        is_cached = remembered.check_call_in_cache(*arguments)
    if not is_cached and next(_misses) % _MISSES_A_SWEEP == 0:
        memory.reduce_size(limit)
    result: T = remembered(*arguments)
    return result


def _local_checkpoint(name: str) -> Checkpoint:
    folder = Path(name) if Path(name).is_dir() else None
    folder = folder or _snapshot(name, REVISIONS.get(name)) or _snapshot(name, None)
    if folder is None:
        raise FileNotFoundError("it is not in the hub's cache")
    files = sorted(file for pattern in _WEIGHT_FILES for file in folder.glob(pattern))
    digests = " ".join(map(_file_digest, files))
    return Checkpoint(name, folder, hashlib.sha256(digests.encode()).hexdigest())


def _snapshot(name: str, revision: str | None) -> Path | None:
    """The folder in the hub's cache that holds all of a revision, by default the main branch's."""
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file, revision=revision) for file in _HUB_FILES]
    return Path(paths[0]).parent if all(isinstance(path, str) for path in paths) else None


@cache
def _download(name: str) -> None:
    """The hub's client locks each file, and names it only once it is whole."""
    import huggingface_hub as hub

    revision = REVISIONS.get(name)
    try:
        # Ask once first, because a download would retry for minutes before it failed.
        address = hub.hf_hub_url(name, _HUB_FILES[-1], revision=revision)
        size = hub.get_hf_file_metadata(address, timeout=_HUB_SECONDS).size or 0
        # The client draws its progress bar on standard error too.
        print(
            f"Downloading {name} ({size / 1e6:,.0f} MB) from the Hugging Face hub. "
            f"It is kept in {hub.constants.HF_HUB_CACHE}.",
            file=sys.stderr,
            flush=True,
        )
        for file in _HUB_FILES:
            hub.hf_hub_download(name, file, revision=revision)
    except Exception as error:
        # An earlier release cached the main branch, and its models must still work offline.
        if not (cached := _snapshot(name, None)):
            raise InputError(_how_to_get(name, _cause(error))) from error
        warn(name, f"cannot fetch revision {revision}, so the cached {cached.name} is used")


def _how_to_get(name: str, cause: str) -> str:
    pinned = f" --revision {REVISIONS[name]}" if name in REVISIONS else ""
    return (
        f"{name}: cannot download this checkpoint ({cause}); check the name and the connection, "
        f"or run `hf download {name} {' '.join(_HUB_FILES)}{pinned} --local-dir DIR` on another "
        "machine, and pass that folder as --checkpoint"
    )


def _file_digest(file: Path) -> str:
    """Hash a large file only when it has changed.

    A copy can keep a file's size and modification time, but the system always sets its `ctime`.
    """
    status = file.stat()
    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    digest = _sha256 if status.st_size < _BYTES_QUICK_TO_HASH else _remembered_sha256
    return digest(file.resolve(), stamp)


@cache
def _remembered_sha256(file: Path, stamp: tuple[int, ...]) -> str:
    if os.name == "nt":  # There `ctime` is the time of creation, so each run must read the file.
        return _sha256(file, stamp)
    return through_disk_cache(_sha256, file, stamp)


def _sha256(file: Path, stamp: tuple[int, ...]) -> str:
    """`stamp` is only a part of the key under which the result is cached."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

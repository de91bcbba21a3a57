"""What a network keeps on the disk: its checkpoint, and its embeddings of pictures."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_CHECKPOINT_FILES = ("config.json", "model.safetensors")
_HUB_SECONDS = 5


def is_downloaded(checkpoint: str) -> bool:
    """Whether it needs no download. If it does and the hub is out of reach, this raises.

    Left to itself, transformers asks the hub even for a cached file, and retries for minutes.
    """
    import huggingface_hub as hub

    if Path(checkpoint).is_dir():
        return True
    cached = (hub.try_to_load_from_cache(checkpoint, name) for name in _CHECKPOINT_FILES)
    if all(isinstance(path, str) for path in cached):
        return True
    if not hub.constants.HF_HUB_OFFLINE:
        hub.get_hf_file_metadata(hub.hf_hub_url(checkpoint, "config.json"), timeout=_HUB_SECONDS)
    return False


def checkpoint_version(checkpoint: str) -> list[float]:
    """Changes when a local checkpoint is saved again, so its old embeddings are not used."""
    return sorted(file.stat().st_mtime for file in Path(checkpoint).glob("*.safetensors"))


def through_disk_cache(function: Callable[..., T], *arguments: object, limit: str = "2G") -> T:
    """Call it, unless its result is on the disk. Beyond `limit`, the stalest results go."""
    from joblib import Memory
    from platformdirs import user_cache_dir

    memory = Memory(os.environ.get("SEGCLI_CACHE") or user_cache_dir("segcli"), verbose=0)
    remembered = memory.cache(function)
    if not remembered.check_call_in_cache(*arguments):
        memory.reduce_size(limit)
    result: T = remembered(*arguments)
    return result

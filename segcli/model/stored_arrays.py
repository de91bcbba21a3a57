"""Arrays in JSON, as hooks for msgspec."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from segcli.errors import InputError
from segcli.io.text import typed


class _Array(Struct, forbid_unknown_fields=True):
    dtype: Annotated[str, Meta(pattern=r"^[<|](b1|[iu][1248]|f[248])$")]
    shape: Annotated[tuple[Annotated[int, Meta(ge=0, le=10**9)], ...], Meta(max_length=32)]
    data: bytes  # The file holds it in base64.


def encode_array(array: NDArray[Any]) -> Struct:
    portable = array.astype(array.dtype.newbyteorder("<"))
    return _Array(portable.dtype.str, portable.shape, portable.tobytes())


def decode_array(_: type, document: Any) -> NDArray[Any]:
    entry = typed(document, _Array)
    if math.prod(entry.shape) * np.dtype(entry.dtype).itemsize != len(entry.data):
        raise InputError(f"an array of shape {entry.shape} holds {len(entry.data)} bytes")
    return np.frombuffer(entry.data, entry.dtype).reshape(entry.shape)

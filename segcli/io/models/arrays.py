"""Arrays in JSON, as hooks for msgspec."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from segcli.io.text import typed


class _Array(Struct, forbid_unknown_fields=True):
    dtype: Annotated[str, Meta(pattern=r"^[<|](b1|[iu][1248]|f[248])$")]
    shape: tuple[Annotated[int, Meta(ge=0)], ...]
    data: bytes  # base64 in the file


def encode_array(array: NDArray[Any]) -> Struct:
    portable = array.astype(array.dtype.newbyteorder("<"))
    return _Array(portable.dtype.str, portable.shape, portable.tobytes())


def decode_array(_: type, document: Any) -> NDArray[Any]:
    entry = typed(document, _Array)
    return np.frombuffer(entry.data, entry.dtype).reshape(entry.shape)

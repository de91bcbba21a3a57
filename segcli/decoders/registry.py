"""Every decoder, by the name that configs and model files know it by."""

from segcli.decoders.cascade.cascade import Cascade
from segcli.decoders.decoder import Decoder
from segcli.decoders.potts import Potts
from segcli.errors import InputError

DECODERS: dict[str, type[Decoder]] = {
    "cascade": Cascade,
    "potts": Potts,
}


def decoder_named(name: str) -> type[Decoder]:
    if name not in DECODERS:
        raise InputError(f"there is no decoder {name!r}; the decoders are {', '.join(DECODERS)}")
    return DECODERS[name]


def name_of(decoder: Decoder) -> str:
    return next(name for name, sort in DECODERS.items() if type(decoder) is sort)

"""Every decoder, by the name that configs and model files know it by."""

from segcli.decoders.decoder import Decoder
from segcli.registry import Registry

DECODERS: Registry[Decoder] = Registry(
    "decoder",
    {
        "cascade": "segcli.decoders.cascade.cascade:Cascade",
        "merge-tree": "segcli.decoders.objects.merge_tree:MergeTree",
        "potts": "segcli.decoders.potts:Potts",
    },
)

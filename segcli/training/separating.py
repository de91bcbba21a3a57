"""Whether the user has asked a model to tell touching objects apart."""

from segcli.decoders.registry import DECODERS
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.imaging.zones import MOST_CLASSES
from segcli.metrics.losses import Loss, takes_objects
from segcli.training.config import Config
from segcli.training.methods import settled


def asks_to_separate(config: Config, loss: Loss | None, classes: Classes) -> bool | None:
    """The flag, the decoder or the loss may say so. None leaves it to the labels."""
    asked = config.separate
    if config.decoder:
        decoder = DECODERS.named(config.decoder)
        decoder.untrained(classes.count)  # This refuses a decoder that needs a prompt.
        if asked not in (None, decoder.separates):
            does = "always separates" if decoder.separates else "cannot separate"
            raise InputError(f"the decoder {config.decoder} {does} objects; name none")
        asked = decoder.separates
    if classes.count > MOST_CLASSES:
        if asked:
            raise InputError(f"objects can be separated among at most {MOST_CLASSES} classes")
        return False
    if asked is None and loss and takes_objects(loss):
        return bool(settled(config).look)
    return asked

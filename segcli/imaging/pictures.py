"""The old home of three functions. It goes once its importers name the new ones."""

from segcli.imaging.image import full_scale, rescale
from segcli.imaging.view import as_view

__all__ = ["as_view", "full_scale", "rescale"]

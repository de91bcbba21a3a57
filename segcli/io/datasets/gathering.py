"""The former place of `Dataset`. Delete this module once nothing imports it."""

from segcli.io.datasets.loader import Dataset

__all__ = ["Dataset"]

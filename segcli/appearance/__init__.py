"""Appearance models, which say what the object looks like, by the names that model files use."""

from segcli.appearance.probability_map import ProbabilityMap
from segcli.appearance.protocol import Appearance
from segcli.appearance.sam import Sam

APPEARANCES: dict[str, type[Appearance]] = {"prior": ProbabilityMap, "sam": Sam}

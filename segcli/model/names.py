"""The names of the bundled models. The command line needs these, so nothing heavy is imported."""

BUNDLED_MODELS = ("paper", "local", "sam")
AUTO, PRETRAINED, DEEP = BACKBONE_FEATURES = "auto", "pretrained", "deep"
"""The features that no bundled model has: the cues of `local`, with a pixel classifier that may
use a backbone. Training settles the first as `local` or as the second."""


def bundled_for(features: str) -> str:
    """The model whose cues these features weigh, and which answers what was not trained."""
    return "local" if features in BACKBONE_FEATURES else features

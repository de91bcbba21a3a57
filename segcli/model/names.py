"""The names of the bundled models. The command line needs these, so nothing heavy is imported."""

BUNDLED_MODELS = ("paper", "local", "sam")
DEEP = "deep"
"""The features that no bundled model has: the cues of `local`, with a deep pixel classifier."""


def bundled_for(features: str) -> str:
    """The model whose cues these features weigh, and which answers what was not trained."""
    return "local" if features == DEEP else features

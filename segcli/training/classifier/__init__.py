"""Learning a look from labelled pixels, and the cut that answers when there is no prompt."""

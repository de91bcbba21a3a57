"""Learning a pixel classifier from labelled pictures. `learner` is the way in."""

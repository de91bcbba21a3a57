"""The best perfect matching of a bipartite graph (SciPy)."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.inference.oracles.base import ImpossibleError, Oracle


def hungarian() -> Oracle:
    """For square scores[row, column]. Its vertices are permutation matrices."""

    def maximise(scores: Floats) -> Floats:
        if scores.shape != (len(scores), len(scores)) or not (scores < np.inf).all():
            raise InputError("a perfect matching needs square scores, without NaN or +inf")
        try:
            pairs = linear_sum_assignment(scores, maximize=True)
        except ValueError as error:
            raise ImpossibleError("the allowed pairs hold no perfect matching") from error
        vertex = np.zeros(scores.shape)
        vertex[pairs] = 1
        return vertex

    return Oracle(maximise, exact=True)

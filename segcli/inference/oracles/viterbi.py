"""Exact MAP on chains, trees and forests of factors, by dynamic programming."""

from segcli.errors import InputError
from segcli.inference.forests import is_forest
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.base import Oracle
from segcli.inference.oracles.elimination import Elimination


def viterbi(network: MarkovNetwork) -> Oracle:
    """Elimination from the leaves, which never builds a table larger than a factor's."""
    if not is_forest(network):
        raise InputError("Viterbi needs a network without cycles")
    return Elimination(network).oracle()

"""What the rounds of marginal and conditional terms share: their start, penalty and end."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.miic.binning.columns import MAX_CELLS, Columns
from causalwire_server.engines.miic.binning.cuts import log_binomial
from causalwire_server.engines.problem import Floats

MAX_ROUNDS = 50
_START_LIMIT = 20
_SAME_VALUE = 1e-5

Nodes = NDArray[np.int64]
# An information, and its complexity.
Term = tuple[float, float]


@compiled
def most_starting_bins(columns: Columns, nodes: Nodes, size: float) -> int:
    """The rounds start from the best number of equal-frequency bins, from 2 up to this."""
    limit = min(_START_LIMIT, int(size ** (1 / 3) + 0.5))
    for node in nodes[:2]:
        if columns.cell_counts[node]:
            limit = min(limit, columns.value_counts[node])
    return max(limit - 1, 2)


@compiled
def choice_penalty(columns: Columns, node: int, bin_count: int) -> float:
    """K, the cost of having chosen the cuts."""
    if not columns.cell_counts[node]:
        return 0.0
    return log_binomial(min(MAX_CELLS, columns.value_counts[node]) - 1, bin_count - 1)


@compiled
def record(history: Floats, count: int, term: Term) -> tuple[bool, Term]:
    """Append to the `count` terms so far. Once a value recurs, give True and the cycle's mean."""
    history[count, 0], history[count, 1] = term
    information = complexity = 0.0
    for length in range(1, count + 1):
        earlier = count - length
        information += history[earlier, 0]
        complexity += history[earlier, 1]
        if abs(history[earlier, 0] - history[earlier, 1] - (term[0] - term[1])) < _SAME_VALUE:
            return True, (information / length, complexity / length)
    return False, term

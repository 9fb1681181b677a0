"""What the rounds of marginal and conditional terms share: their penalty and their end."""

from causalwire_server.engines.compiled import borrowing
from causalwire_server.engines.miic.binning.columns import MAX_CELLS, Columns
from causalwire_server.engines.miic.binning.cuts import log_binomial
from causalwire_server.engines.miic.binning.scores import Term
from causalwire_server.engines.problem import Floats

MAX_ROUNDS = 50
_SAME_VALUE = 1e-5


@borrowing
def choice_penalty(columns: Columns, node: int, bin_count: int) -> float:
    """K, the cost of having chosen the cuts."""
    if not columns.cell_counts[node]:
        return 0.0
    return log_binomial(min(MAX_CELLS, columns.value_counts[node]) - 1, bin_count - 1)


@borrowing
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

"""The entry point: prepares a table once, and picks the rows and the method for each term."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.miic.binning.columns import Columns, Nodes, on_rows, sorted_columns
from causalwire_server.engines.miic.binning.conditional import conditional_term
from causalwire_server.engines.miic.binning.divergence import divergence
from causalwire_server.engines.miic.binning.marginal import marginal_term
from causalwire_server.engines.miic.binning.scores import UNIT, Scorer, scorer_of
from causalwire_server.engines.miic.memo import FIRST_GIVEN, REQUIRED, TESTED
from causalwire_server.engines.miic.table import MISSING, NO_NODE, Table
from causalwire_server.engines.problem import Flags, Floats


class Binning:
    """The terms of one table. Any number of threads may ask at once.

    Once `stop[0]` is set, terms return early and mean nothing.
    """

    def __init__(self, table: Table, use_mdl: bool, stop: NDArray[np.uint8]) -> None:
        self._table, self._stop, self._has_holes = table, stop, table.has_holes()
        self._columns = sorted_columns(table.codes, table.is_continuous)
        self._scorer = scorer_of(table, use_mdl)

    def answer(self, requests: NDArray[np.int32]) -> Floats:
        """The values of some `memo.Requests`, each on the rows that are complete for it.

        A term is two zeros where no binning makes its information exceed its complexity.
        """
        # In order, so that a term does not depend on which edge asked for it.
        ordered = requests.astype(np.int64)
        ordered[:, :REQUIRED].sort()
        ordered[:, FIRST_GIVEN:].sort()
        values, codes = np.zeros((len(requests), 2)), self._table.codes
        _work_out(self._columns, self._scorer, codes, self._has_holes, ordered, values, self._stop)
        for index in np.flatnonzero(ordered[:, TESTED] != NO_NODE):
            values[index, 0] = self._divergence(ordered[index])
        return values

    def _divergence(self, request: Nodes) -> float:
        codes, ends, given = self._table.codes, request[:REQUIRED], request[FIRST_GIVEN:]
        among = (codes[[*ends, *given[given != NO_NODE]]] != MISSING).all(axis=0)
        kept = codes[request[TESTED], among] != MISSING
        return divergence(codes[ends].compress(among, 1), self._table.is_continuous[ends], kept)


@compiled
def _work_out(
    all_columns: Columns,
    full_scorer: Scorer,
    codes: NDArray[np.int32],
    has_holes: Flags,
    requests: Nodes,
    values: Floats,
    stop: NDArray[np.uint8],
) -> None:
    """Fill in the values of the requests that are terms."""
    all_weights, _, use_mdl, entropies, context_costs, binary = full_scorer
    new_rows, weights = np.empty(len(all_weights), np.int64), np.empty(len(all_weights), np.int64)
    listed = np.empty(requests.shape[1], np.int64)
    for index in range(len(requests)):
        request = requests[index]
        if request[TESTED] != NO_NODE:
            continue
        node_count, is_partial = 0, False
        for column in range(len(request)):
            node = listed[node_count] = request[column]
            node_count += node != NO_NODE and column != REQUIRED
            if node != NO_NODE and has_holes[node]:
                for row in range(len(new_rows)):
                    lacks = codes[node, row] == MISSING
                    new_rows[row] = lacks | (is_partial & (new_rows[row] != 0))
                is_partial = True

        columns, scorer, nodes = all_columns, full_scorer, listed[:node_count]
        if is_partial:
            count = total = np.int64(0)
            for row in range(len(new_rows)):
                if new_rows[row]:
                    new_rows[row] = -1
                else:
                    new_rows[row], weights[count] = count, all_weights[row]
                    count, total = count + 1, total + all_weights[row]
            columns = on_rows(all_columns, nodes, new_rows, int(count))
            scorer = Scorer(
                weights[:count], total / UNIT, use_mdl, entropies, context_costs, binary
            )
            for place in range(node_count):
                nodes[place] = place
        if len(scorer.weights) <= 2 or scorer.size <= 1:
            continue
        if node_count == 2:
            information, complexity = marginal_term(columns, scorer, nodes, stop)
        else:
            information, complexity = conditional_term(columns, scorer, nodes, stop)
        if information > complexity:
            values[index, 0], values[index, 1] = information, complexity

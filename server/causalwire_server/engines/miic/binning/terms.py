"""The entry point: prepares a table once, and picks the rows and the method for each term."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.miic.binning.columns import sorted_columns
from causalwire_server.engines.miic.binning.conditional import conditional_term
from causalwire_server.engines.miic.binning.divergence import divergence
from causalwire_server.engines.miic.binning.marginal import marginal_term
from causalwire_server.engines.miic.binning.scores import scorer_of
from causalwire_server.engines.miic.table import Table
from causalwire_server.engines.problem import Flags


class Binning:
    """The terms of one table. Any number of threads may ask at once.

    Once `stop[0]` is set, terms return early and mean nothing.
    """

    def __init__(self, table: Table, use_mdl: bool, stop: NDArray[np.uint8]) -> None:
        self._table, self._stop = table, stop
        self._columns = sorted_columns(table.codes, table.is_continuous)
        self._scorer = scorer_of(table, use_mdl)

    def term(self, x: int, y: int, given: Sequence[int], rows: Flags | None) -> tuple[float, float]:
        """I(X;Y|given) and its complexity, or two zeros where no binning makes I the larger.

        `rows` selects rows on which all the nodes are present. None stands for every row.
        """
        nodes = np.array([x, y, *given], np.int64)
        columns, scorer = self._columns, self._scorer
        if rows is not None:
            codes = self._table.codes[nodes].compress(rows, axis=1)
            columns = sorted_columns(codes, self._table.is_continuous[nodes])
            nodes, scorer = np.arange(len(nodes)), scorer.on(rows)
        if len(scorer.weights) <= 2 or scorer.size <= 1:
            return 0.0, 0.0
        method = conditional_term if len(given) else marginal_term
        information, complexity = method(columns, scorer, nodes, self._stop)
        return (information, complexity) if information > complexity else (0.0, 0.0)

    def divergence(self, x: int, y: int, kept: Flags, among: Flags) -> float:
        """M KL(P, Q) for X and Y: P on the M rows `kept`, and Q on the rows `among`."""
        codes = self._table.codes[[x, y]].compress(among, axis=1)
        return divergence(codes, self._table.is_continuous[[x, y]], kept[among])

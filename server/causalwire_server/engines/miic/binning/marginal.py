"""I(X;Y), with each node cut in turn against the other."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import inlined
from causalwire_server.engines.miic.binning.columns import Columns, Nodes, evenly_binned
from causalwire_server.engines.miic.binning.cuts import recut
from causalwire_server.engines.miic.binning.partitions import are_same, whole
from causalwire_server.engines.miic.binning.rounds import MAX_ROUNDS, choice_penalty, record
from causalwire_server.engines.miic.binning.scores import Scorer, Term, pair_term, tabulated
from causalwire_server.engines.miic.binning.starts import marginal_start


@inlined
def marginal_term(columns: Columns, scorer: Scorer, nodes: Nodes, stop: NDArray[np.uint8]) -> Term:
    """The term of the two `nodes`."""
    x, y = nodes[0], nodes[1]
    start = marginal_start(columns, scorer, nodes)
    x_bins, y_bins = evenly_binned(columns, x, start), evenly_binned(columns, y, start)
    no_context = whole(len(scorer.weights))
    history = np.empty((MAX_ROUNDS, 2))
    term = 0.0, 0.0
    # A node's cuts depend only on its number of bins and on the other's bins, which often recur.
    x_stays = y_stays = False
    for count in range(MAX_ROUNDS):
        new_x_bins = x_bins if x_stays else recut(columns, scorer, x, x_bins, y_bins, no_context)
        # An uncut node is never cut again, so the rounds could only end at 0.
        if new_x_bins[1] == 1 or stop[0]:
            return 0.0, 0.0
        new_y_bins = y_bins if y_stays else recut(columns, scorer, y, y_bins, x_bins, no_context)
        if new_y_bins[1] == 1:
            return 0.0, 0.0
        x_stays = new_x_bins[1] == x_bins[1] and are_same(new_y_bins, y_bins)
        y_stays = new_y_bins[1] == y_bins[1] and are_same(new_x_bins, x_bins)
        x_bins, y_bins = new_x_bins, new_y_bins
        shared, cost = pair_term(scorer, tabulated(scorer.weights, x_bins, y_bins))
        cost += choice_penalty(columns, x, x_bins[1]) + choice_penalty(columns, y, y_bins[1])
        has_recurred, term = record(history, count, (shared, cost))
        if has_recurred or not (columns.cell_counts[x] and columns.cell_counts[y]):
            break
    return term

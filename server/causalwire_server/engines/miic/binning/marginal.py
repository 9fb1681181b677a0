"""I(X;Y), with each node cut in turn against the other."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.miic.binning.columns import Columns, evenly_binned
from causalwire_server.engines.miic.binning.cuts import recut
from causalwire_server.engines.miic.binning.partitions import Partition, joined, whole
from causalwire_server.engines.miic.binning.rounds import (
    MAX_ROUNDS,
    Nodes,
    Term,
    choice_penalty,
    most_starting_bins,
    record,
)
from causalwire_server.engines.miic.binning.scores import (
    Scorer,
    Weights,
    complexity,
    information,
    part_weights,
)


@compiled
def marginal_term(columns: Columns, scorer: Scorer, nodes: Nodes, stop: NDArray[np.uint8]) -> Term:
    """The term of the two `nodes`."""
    x, y = nodes[0], nodes[1]
    start = _best_start(columns, scorer, nodes)
    x_bins, y_bins = evenly_binned(columns, x, start), evenly_binned(columns, y, start)
    no_context = whole(len(scorer.weights))
    history = np.empty((MAX_ROUNDS, 2))
    term = 0.0, 0.0
    for count in range(MAX_ROUNDS):
        new_x_bins = recut(columns, scorer, x, x_bins, y_bins, no_context)
        # An uncut node is never cut again, so the rounds could only end at 0.
        if new_x_bins[1] == 1 or stop[0]:
            return 0.0, 0.0
        x_bins, y_bins = new_x_bins, recut(columns, scorer, y, y_bins, x_bins, no_context)
        if y_bins[1] == 1:
            return 0.0, 0.0
        shared, cost = _binned_term(scorer, x_bins, y_bins)
        cost += choice_penalty(columns, x, x_bins[1]) + choice_penalty(columns, y, y_bins[1])
        has_recurred, term = record(history, count, (shared, cost))
        if has_recurred or not (columns.cell_counts[x] and columns.cell_counts[y]):
            break
    return term


@compiled
def _best_start(columns: Columns, scorer: Scorer, nodes: Nodes) -> int:
    best, best_value = 2, -np.inf
    for count in range(2, most_starting_bins(columns, nodes, scorer.size) + 1):
        x_bins = evenly_binned(columns, nodes[0], count)
        shared, cost = _binned_term(scorer, x_bins, evenly_binned(columns, nodes[1], count))
        if shared - cost > best_value:
            best, best_value = count, shared - cost
    return best


@compiled
def _binned_term(scorer: Scorer, x_bins: Partition, y_bins: Partition) -> Term:
    weights = scorer.weights
    joint = part_weights(weights, joined(x_bins, y_bins))
    return _counted_term(
        scorer, part_weights(weights, x_bins), part_weights(weights, y_bins), joint
    )


@compiled
def _counted_term(scorer: Scorer, in_x: Weights, in_y: Weights, joint: Weights) -> Term:
    in_all = np.empty(1, np.int64)
    in_all[0] = 0
    for weight in in_x:
        in_all[0] += weight
    cost = complexity(scorer, in_y, len(in_x)) - complexity(scorer, in_all, len(in_x))
    cost += complexity(scorer, in_x, len(in_y)) - complexity(scorer, in_all, len(in_y))
    return information(scorer, in_x, in_y, joint), cost / 2

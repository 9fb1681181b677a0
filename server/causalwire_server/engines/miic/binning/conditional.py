"""I(X;Y|U), as the mean of F(X;Y,U) - F(X;U) and F(Y;X,U) - F(Y;U), with U binned for each F."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.miic.binning.columns import Columns, evenly_binned
from causalwire_server.engines.miic.binning.cuts import recut
from causalwire_server.engines.miic.binning.partitions import Partition, are_same, joined, whole
from causalwire_server.engines.miic.binning.rounds import (
    MAX_ROUNDS,
    Nodes,
    Term,
    choice_penalty,
    most_starting_bins,
    record,
)
from causalwire_server.engines.miic.binning.scores import Scorer, fit

_MAX_STARTING_BINS = 30
_SWEEPS = 3
# Information below this is rounding error.
_NEGLIGIBLE = 1e-9


@compiled
def conditional_term(
    columns: Columns, scorer: Scorer, nodes: Nodes, stop: NDArray[np.uint8]
) -> Term:
    """The term of the first two `nodes`, given the rest."""
    x, y, given = nodes[0], nodes[1], nodes[2:]
    start = _best_start(columns, scorer, nodes)
    x_bins, y_bins = evenly_binned(columns, x, start), evenly_binned(columns, y, start)
    nothing = whole(len(scorer.weights))
    # U as binned for F(X;U) and for F(Y;U), and whether those bins also serve the other two terms.
    u_for_x = u_for_y = nothing
    x_shares = y_shares = False
    history, count = np.empty((MAX_ROUNDS, 2)), 0
    term = 0.0, 0.0
    for _ in range(MAX_ROUNDS):
        # An uncut node is never cut again, so the rounds could only end at 0.
        if x_bins[1] == 1 or y_bins[1] == 1 or stop[0]:
            return 0.0, 0.0
        u_for_x_y = u_for_x
        if not x_shares:
            u_for_x = _binned_given(columns, scorer, given, x_bins, nothing)
            u_for_x_y = _binned_given(columns, scorer, given, x_bins, y_bins)
        u_for_y_x = u_for_y
        if not y_shares:
            u_for_y = _binned_given(columns, scorer, given, y_bins, nothing)
            u_for_y_x = _binned_given(columns, scorer, given, y_bins, x_bins)
        x_gain, x_cost = _gain(scorer, x_bins, joined(u_for_x_y, y_bins), u_for_x)
        y_gain, y_cost = _gain(scorer, y_bins, joined(u_for_y_x, x_bins), u_for_y)
        x_shares, y_shares = x_gain < _NEGLIGIBLE, y_gain < _NEGLIGIBLE
        if not (x_shares or y_shares):
            x_cost += choice_penalty(columns, x, x_bins[1])
            y_cost += choice_penalty(columns, y, y_bins[1])
            has_recurred, term = record(
                history, count, ((x_gain + y_gain) / 2, (x_cost + y_cost) / 2)
            )
            if has_recurred:
                break
            count += 1
        x_bins, y_bins = (
            recut(columns, scorer, x, x_bins, y_bins, u_for_y_x),
            recut(columns, scorer, y, y_bins, x_bins, u_for_x_y),
        )
    return term


@compiled
def _gain(scorer: Scorer, target: Partition, wider: Partition, narrower: Partition) -> Term:
    """F(T; wider) - F(T; narrower)."""
    more, less = fit(scorer, target, wider), fit(scorer, target, narrower)
    return more[0] - less[0], more[1] - less[1]


@compiled
def _best_start(columns: Columns, scorer: Scorer, nodes: Nodes) -> int:
    best, best_value = 2, -np.inf
    for count in range(2, most_starting_bins(columns, nodes, scorer.size) + 1):
        x_bins = evenly_binned(columns, nodes[0], count)
        y_bins = evenly_binned(columns, nodes[1], count)
        u_bins = whole(len(scorer.weights))
        for node in nodes[2:]:
            u_bins = joined(u_bins, evenly_binned(columns, node, count))
        of_x = fit(scorer, x_bins, joined(u_bins, y_bins))
        of_y = fit(scorer, y_bins, joined(u_bins, x_bins))
        value = of_x[0] - of_x[1] + of_y[0] - of_y[1]
        if value > best_value:
            best, best_value = count, value
    return best


@compiled
def _binned_given(
    columns: Columns, scorer: Scorer, given: Nodes, target: Partition, other: Partition
) -> Partition:
    """The joint bins of U for F(target; other, U)."""
    start = min(max(int(scorer.size ** (1 / (len(given) + 2)) + 0.5), 2), _MAX_STARTING_BINS)
    members = [evenly_binned(columns, node, start) for node in given]
    for _ in range(_SWEEPS if len(given) > 1 else 1):
        before = [bins for bins in members]
        has_changed = False
        for index in range(len(given)):
            context = other
            for fellow in range(len(given)):
                if fellow != index:
                    context = joined(context, before[fellow])
            members[index] = recut(columns, scorer, given[index], before[index], target, context)
            has_changed |= not are_same(members[index], before[index])
        if not has_changed:
            break
    result = members[0]
    for index in range(1, len(given)):
        result = joined(result, members[index])
    return result

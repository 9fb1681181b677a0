"""I(X;Y|U), as the mean of F(X;Y,U) - F(X;U) and F(Y;X,U) - F(Y;U), with U binned for each F."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import inlined
from causalwire_server.engines.miic.binning.columns import Columns, Nodes, evenly_binned
from causalwire_server.engines.miic.binning.cuts import recut
from causalwire_server.engines.miic.binning.partitions import (
    Labels,
    Partition,
    are_same,
    joined,
    whole,
)
from causalwire_server.engines.miic.binning.rounds import MAX_ROUNDS, choice_penalty, record
from causalwire_server.engines.miic.binning.scores import Scorer, Term, fit
from causalwire_server.engines.miic.binning.starts import conditional_start
from causalwire_server.engines.miic.compiling import internal

_MAX_STARTING_BINS = 30
_SWEEPS = 3
# Information below this is rounding error.
_NEGLIGIBLE = 1e-9


@inlined
def conditional_term(
    columns: Columns, scorer: Scorer, nodes: Nodes, stop: NDArray[np.uint8]
) -> Term:
    """The term of the first two `nodes`, given the rest."""
    x, y, given = nodes[0], nodes[1], nodes[2:]
    start = conditional_start(columns, scorer, nodes)
    x_bins, y_bins = evenly_binned(columns, x, start), evenly_binned(columns, y, start)
    nothing = whole(len(scorer.weights))
    # U as binned for F(X;U) and for F(Y;U), and whether those bins also serve the other two terms.
    u_for_x = u_for_y = nothing
    x_shares = y_shares = False
    # Whether a node's bins are those for which its U was last binned.
    x_stayed = y_stayed = False
    history, count = np.empty((MAX_ROUNDS, 2)), np.int64(0)
    term = 0.0, 0.0
    for _ in range(MAX_ROUNDS):
        # The next bins come first: an uncut node is never cut again, so the rounds would end at 0.
        u_for_y_x = u_for_y if y_shares else _binned_given(columns, scorer, given, y_bins, x_bins)
        next_x_bins = recut(columns, scorer, x, x_bins, y_bins, u_for_y_x)
        if next_x_bins[1] == 1 or stop[0]:
            return 0.0, 0.0
        u_for_x_y = u_for_x if x_shares else _binned_given(columns, scorer, given, x_bins, y_bins)
        next_y_bins = recut(columns, scorer, y, y_bins, x_bins, u_for_x_y)
        if next_y_bins[1] == 1:
            return 0.0, 0.0
        if not (x_shares or x_stayed):
            u_for_x = _binned_given(columns, scorer, given, x_bins, nothing)
        if not (y_shares or y_stayed):
            u_for_y = _binned_given(columns, scorer, given, y_bins, nothing)
        x_stayed = not x_shares and are_same(x_bins, next_x_bins)
        y_stayed = not y_shares and are_same(y_bins, next_y_bins)
        x_gain, x_cost = _gain(scorer, x_bins, joined(u_for_x_y, y_bins), u_for_x)
        y_gain, y_cost = _gain(scorer, y_bins, joined(u_for_y_x, x_bins), u_for_y)
        x_shares, y_shares = x_gain < _NEGLIGIBLE, y_gain < _NEGLIGIBLE
        if not (x_shares or y_shares):
            x_cost += choice_penalty(columns, x, x_bins[1])
            y_cost += choice_penalty(columns, y, y_bins[1])
            has_recurred, term = record(
                history, int(count), ((x_gain + y_gain) / 2, (x_cost + y_cost) / 2)
            )
            if has_recurred or (x_stayed and y_stayed):
                break
            count += 1
        x_bins, y_bins = next_x_bins, next_y_bins
    return term


@inlined
def _gain(scorer: Scorer, target: Partition, wider: Partition, narrower: Partition) -> Term:
    """F(T; wider) - F(T; narrower)."""
    more, less = fit(scorer, target, wider), fit(scorer, target, narrower)
    return more[0] - less[0], more[1] - less[1]


@internal
def _binned_given(
    columns: Columns, scorer: Scorer, given: Nodes, target: Partition, other: Partition
) -> Partition:
    """The joint bins of U for F(target; other, U)."""
    start = min(max(int(scorer.size ** (1 / (len(given) + 2)) + 0.5), 2), _MAX_STARTING_BINS)
    # By sweep, in turns, and by node.
    labels = np.empty((2 * len(given), len(scorer.weights)), np.uint32)
    counts = np.empty(len(labels), np.int64)
    before, after = 0, len(given)
    for index in range(len(given)):
        _keep(evenly_binned(columns, given[index], start), labels, counts, index)
    for _ in range(_SWEEPS if len(given) > 1 else 1):
        has_changed = False
        for index in range(len(given)):
            context = other
            for fellow in range(len(given)):
                if fellow != index:
                    context = joined(context, (labels[before + fellow], counts[before + fellow]))
            old = labels[before + index], counts[before + index]
            new = recut(columns, scorer, given[index], old, target, context)
            has_changed |= not are_same(new, old)
            _keep(new, labels, counts, after + index)
        before, after = after, before
        if not has_changed:
            break
    result = labels[before], counts[before]
    for index in range(before + 1, before + len(given)):
        result = joined(result, (labels[index], counts[index]))
    return result


@inlined
def _keep(bins: Partition, labels: Labels, counts: Nodes, index: int) -> None:
    kept, own = labels[index], bins[0]
    for row in range(len(kept)):
        kept[row] = own[row]
    counts[index] = bins[1]

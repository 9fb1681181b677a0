"""The number of equal-frequency bins from which the rounds start."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled, inlined
from causalwire_server.engines.miic.binning.columns import (
    Columns,
    Nodes,
    Positions,
    even_edges,
    evenly_binned,
)
from causalwire_server.engines.miic.binning.partitions import joined
from causalwire_server.engines.miic.binning.scores import (
    Scorer,
    Weights,
    complexity,
    empty_parts,
    information,
    pair_complexity,
    pair_term,
    part_weights,
)
from causalwire_server.engines.problem import Flags

_FEWEST = 2
# Even this many leave under 256 distinct edges, so that a slice's number fits in a byte.
_MOST = 19

_Slices = NDArray[np.uint8]


@inlined
def _most_bins(columns: Columns, nodes: Nodes, size: float) -> int:
    most = min(_MOST, int(size ** (1 / 3) + 0.5) - 1)
    for node in nodes[:2]:
        if columns.cell_counts[node]:
            most = min(most, columns.value_counts[node] - 1)
    return max(most, _FEWEST)


@inlined
def marginal_start(columns: Columns, scorer: Scorer, nodes: Nodes) -> int:
    """The number that maximises I(X;Y) - k."""
    x, y = nodes[0], nodes[1]
    most = _most_bins(columns, nodes, scorer.size)
    if columns.cell_counts[x] and columns.cell_counts[y]:
        return _continuous_start(columns, scorer, x, y, most)
    best, best_value = _FEWEST, -np.inf
    for count in range(_FEWEST, most + 1):
        x_bins, y_bins = evenly_binned(columns, x, count), evenly_binned(columns, y, count)
        shared, cost = pair_term(scorer, x_bins, y_bins)
        if shared - cost > best_value:
            best, best_value = count, shared - cost
    return best


@inlined
def _continuous_start(columns: Columns, scorer: Scorer, x: int, y: int, most: int) -> int:
    """Passes over the rows once, since most pairs of a table need little more than their start."""
    x_tied, y_tied = columns.is_tied[x], columns.is_tied[y]
    x_slices, y_slices = _slices(x_tied, most), _slices(y_tied, most)
    below = _weights_below(scorer.weights, columns.orders[x], x_slices, columns.orders[y], y_slices)
    best, best_value = _FEWEST, -np.inf
    for count in range(_FEWEST, most + 1):
        x_edges, y_edges = even_edges(x_tied, count), even_edges(y_tied, count)
        in_x, in_y, in_joint = _bin_weights(below, x_slices, x_edges, y_slices, y_edges)
        shared, cost = (
            information(scorer, in_x, in_y, in_joint),
            pair_complexity(scorer, in_x, in_y),
        )
        if shared - cost > best_value:
            best, best_value = count, shared - cost
    return best


@compiled
def _slices(is_tied: Flags, most: int) -> _Slices:
    """Cut at the edges of all the starts: the slice of each position, then the number of slices."""
    slices = np.empty(len(is_tied) + 1, np.uint8)
    for position in range(len(slices)):
        slices[position] = 0
    for count in range(_FEWEST, most + 1):
        for edge in even_edges(is_tied, count)[1:]:
            slices[edge] = 1
    passed = 0
    for position in range(len(slices)):
        passed += slices[position]
        slices[position] = passed
    return slices


@compiled
def _weights_below(
    weights: Weights,
    x_order: Positions,
    x_slices: _Slices,
    y_order: Positions,
    y_slices: _Slices,
) -> Weights:
    """At [i, j], the weight in the first i slices of X and the first j of Y."""
    x_count, y_count = int(x_slices[-1]), int(y_slices[-1])
    below = empty_parts((x_count + 1) * (y_count + 1)).reshape(x_count + 1, y_count + 1)
    y_slice_of_row = np.empty(len(weights), np.uint8)
    for position in range(len(weights)):
        y_slice_of_row[y_order[position]] = y_slices[position]
    inner = below[1:, 1:]
    for position in range(len(weights)):
        row = x_order[position]
        inner[x_slices[position], y_slice_of_row[row]] += weights[row]
    for i in range(x_count):
        in_slice = 0
        for j in range(y_count):
            in_slice += inner[i, j]
            inner[i, j] = in_slice + below[i, j + 1]
    return below


@compiled
def _bin_weights(
    below: Weights, x_slices: _Slices, x_edges: Positions, y_slices: _Slices, y_edges: Positions
) -> tuple[Weights, Weights, Weights]:
    """The weights in the bins of X, of Y, and of both."""
    x_count, y_count = len(x_edges) - 1, len(y_edges) - 1
    in_x, in_y, in_joint = (
        empty_parts(x_count),
        empty_parts(y_count),
        empty_parts(x_count * y_count),
    )
    for i in range(x_count):
        low, high = x_slices[x_edges[i]], x_slices[x_edges[i + 1]]
        for j in range(y_count):
            end = y_slices[y_edges[j + 1]]
            weight = below[high, end] - below[low, end] - in_x[i]
            in_joint[i * y_count + j] = weight
            in_x[i] += weight
            in_y[j] += weight
    return in_x, in_y, in_joint


@inlined
def conditional_start(columns: Columns, scorer: Scorer, nodes: Nodes) -> int:
    """The number that maximises F(X;Y,U) + F(Y;X,U)."""
    weights = scorer.weights
    best, best_value = _FEWEST, -np.inf
    for count in range(_FEWEST, _most_bins(columns, nodes, scorer.size) + 1):
        x_bins = evenly_binned(columns, nodes[0], count)
        y_bins = evenly_binned(columns, nodes[1], count)
        u_bins = evenly_binned(columns, nodes[2], count)
        for node in nodes[3:]:
            u_bins = joined(u_bins, evenly_binned(columns, node, count))
        with_x, with_y = joined(u_bins, x_bins), joined(u_bins, y_bins)
        in_joint = part_weights(weights, joined(with_x, y_bins))
        value = 0.0
        for target, context in ((x_bins, with_y), (y_bins, with_x)):
            in_context = part_weights(weights, context)
            value += information(scorer, part_weights(weights, target), in_context, in_joint)
            value -= complexity(scorer, in_context, target[1])
        if value > best_value:
            best, best_value = count, value
    return best

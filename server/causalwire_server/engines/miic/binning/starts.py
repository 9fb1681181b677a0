"""The number of equal-frequency bins from which the rounds start."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import inlined
from causalwire_server.engines.miic.binning.columns import (
    Columns,
    Nodes,
    Positions,
    even_edges,
    evenly_binned,
)
from causalwire_server.engines.miic.binning.partitions import Partition, joined
from causalwire_server.engines.miic.binning.scores import (
    Scorer,
    Tabulation,
    Weights,
    empty_parts,
    fit,
    pair_term,
    tabulated,
)
from causalwire_server.engines.miic.compiling import internal
from causalwire_server.engines.problem import Flags

_FEWEST = 2
# Even this many leave so few distinct edges that a slice's number fits in a byte.
_MOST, _MOST_SLICES = 19, 256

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
    # Two continuous nodes take one pass over the rows, since most pairs need little more.
    are_sliced = columns.cell_counts[x] > 0 and columns.cell_counts[y] > 0
    x_tied, y_tied = columns.is_tied[x], columns.is_tied[y]
    if are_sliced:
        x_slices, y_slices = _slices(x_tied, most), _slices(y_tied, most)
        below = _weights_below(
            scorer.weights, columns.orders[x], x_slices, columns.orders[y], y_slices
        )
    best, best_value = int(_FEWEST), -np.inf
    for count in range(_FEWEST, most + 1):
        if are_sliced:
            x_edges, y_edges = even_edges(x_tied, count), even_edges(y_tied, count)
            weights = _bin_weights(below, x_slices, x_edges, y_slices, y_edges)
        else:
            x_bins, y_bins = evenly_binned(columns, x, count), evenly_binned(columns, y, count)
            weights = tabulated(scorer.weights, x_bins, y_bins)
        shared, cost = pair_term(scorer, weights)
        if shared - cost > best_value:
            best, best_value = count, shared - cost
    return best


@internal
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


@internal
def _weights_below(
    weights: Weights,
    x_order: Positions,
    x_slices: _Slices,
    y_order: Positions,
    y_slices: _Slices,
) -> Weights:
    """A flat table of the weight in the first i slices of X and the first j of Y."""
    height, width = np.int64(x_slices[-1]) + 1, np.int64(y_slices[-1]) + 1
    below = empty_parts(int(height * width))
    y_slice_of_row = np.empty(len(weights), np.uint8)
    for position in range(len(weights)):
        y_slice_of_row[y_order[position]] = y_slices[position]
    for position in range(len(weights)):
        row = x_order[position]
        below[np.uint64((x_slices[position] + 1) * width + y_slice_of_row[row] + 1)] += weights[row]
    for i in range(1, height):
        in_slice = 0
        for index in range(i * width, (i + 1) * width):
            in_slice += below[np.uint64(index)]
            below[np.uint64(index)] = in_slice + below[np.uint64(index - width)]
    return below


@internal
def _bin_weights(
    below: Weights, x_slices: _Slices, x_edges: Positions, y_slices: _Slices, y_edges: Positions
) -> Tabulation:
    """The weights in the bins of X, of Y, and of both."""
    x_count, y_count = len(x_edges) - 1, len(y_edges) - 1
    width = np.int64(y_slices[-1]) + 1
    in_x, in_y, in_joint = (
        empty_parts(x_count),
        empty_parts(y_count),
        empty_parts(x_count * y_count),
    )
    for i in range(x_count):
        low, high = x_slices[x_edges[i]] * width, x_slices[x_edges[i + 1]] * width
        for j in range(y_count):
            end = y_slices[y_edges[j + 1]]
            weight = below[high + end] - below[low + end] - in_x[i]
            in_joint[i * y_count + j] = weight
            in_x[i] += weight
            in_y[j] += weight
    return in_x, in_y, in_joint


@internal
def _binned_by_slice(columns: Columns, node: int, slice_of_row: _Slices, count: int) -> Partition:
    """As `evenly_binned`."""
    if not columns.cell_counts[node]:
        return evenly_binned(columns, node, count)
    order, edges = columns.orders[node], even_edges(columns.is_tied[node], count)
    bin_of_slice, labels = np.empty(_MOST_SLICES, np.uint32), np.empty(len(order), np.uint32)
    for label in range(len(edges) - 1):
        first, last = slice_of_row[order[edges[label]]], slice_of_row[order[edges[label + 1] - 1]]
        for index in range(first, last + 1):
            bin_of_slice[index] = label
    for row in range(len(labels)):
        labels[row] = bin_of_slice[slice_of_row[row]]
    return labels, len(edges) - 1


@inlined
def conditional_start(columns: Columns, scorer: Scorer, nodes: Nodes) -> int:
    """The number that maximises F(X;Y,U) + F(Y;X,U)."""
    most, row_count = _most_bins(columns, nodes, scorer.size), len(scorer.weights)
    # Bins are quicker to look up by slice than to scatter over the rows again for each number.
    slice_of_row = np.empty((len(nodes), row_count), np.uint8)
    for index in range(len(nodes)):
        order, slices = columns.orders[nodes[index]], _slices(columns.is_tied[nodes[index]], most)
        for position in range(row_count):
            slice_of_row[index, order[position]] = slices[position]
    best, best_value = int(_FEWEST), -np.inf
    for count in range(_FEWEST, most + 1):
        x_bins = _binned_by_slice(columns, nodes[0], slice_of_row[0], count)
        y_bins = _binned_by_slice(columns, nodes[1], slice_of_row[1], count)
        u_bins = _binned_by_slice(columns, nodes[2], slice_of_row[2], count)
        for index in range(3, len(nodes)):
            u_bins = joined(
                u_bins, _binned_by_slice(columns, nodes[index], slice_of_row[index], count)
            )
        value = 0.0
        for target, other in ((x_bins, y_bins), (y_bins, x_bins)):
            shared, cost = fit(scorer, target, joined(u_bins, other))
            value += shared - cost
        if value > best_value:
            best, best_value = count, value
    return best

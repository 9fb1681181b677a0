"""Columns in sorted order, where a bin is a range of positions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.miic.binning.partitions import Partition
from causalwire_server.engines.problem import Flags

# Cuts are sought only between the cells of a grid, which has at most this many.
MAX_CELLS = 50
_MIN_CONTINUOUS_VALUES = 3

Nodes = NDArray[np.int64]
Positions = NDArray[np.uint32]


class Columns(NamedTuple):
    """Each array has one entry per node. That of a node with missing values means nothing.

    Attributes:
        orders: Shape (nodes, rows). The row at each position.
        is_tied: Shape (nodes, rows). Whether a position has the value of the one before.
        cell_edges: Shape (nodes, MAX_CELLS + 1). Where each cell begins, then the number of rows.
        cell_counts: The number of cells, which is 0 for a discrete node.
        value_counts: The number of distinct values.
    """

    orders: Positions
    is_tied: Flags
    cell_edges: Positions
    cell_counts: NDArray[np.int64]
    value_counts: NDArray[np.int64]


def sorted_columns(codes: NDArray[np.int32], is_continuous: Flags) -> Columns:
    """Sort and grid codes of shape (nodes, rows), which need not be consecutive."""
    columns = Columns(
        np.empty(codes.shape, np.uint32),
        np.ones(codes.shape, np.bool_),
        np.zeros((len(codes), MAX_CELLS + 1), np.uint32),
        np.zeros(len(codes), np.int64),
        np.zeros(len(codes), np.int64),
    )
    for node, column in enumerate(codes):
        present = np.maximum(column, 0)
        _sort(present, np.bincount(present), is_continuous[node], columns, node)
    return columns


@compiled
def _sort(
    codes: NDArray[np.int32],
    counts: NDArray[np.intp],
    is_continuous: bool,
    into: Columns,
    node: int,
) -> None:
    """A counting sort, which uses up `counts`."""
    value_count = 0
    for count in counts:
        value_count += count > 0
    is_gridded = is_continuous and value_count >= _MIN_CONTINUOUS_VALUES
    values_per_cell = -(-value_count // MAX_CELLS)
    position = rank = cell_count = 0
    for code in range(len(counts)):
        if counts[code] > 0:
            into.is_tied[node, position] = False
            if is_gridded and rank % values_per_cell == 0:
                into.cell_edges[node, cell_count] = position
                cell_count += 1
            rank += 1
            counts[code], position = position, position + counts[code]
    into.cell_edges[node, cell_count] = position
    into.cell_counts[node], into.value_counts[node] = cell_count, value_count
    for row in range(len(codes)):
        into.orders[node, counts[codes[row]]] = row
        counts[codes[row]] += 1


@compiled
def binned(order: Positions, edges: Positions) -> Partition:
    """The bins between successive edges."""
    labels = np.empty(len(order), np.uint32)
    for label in range(len(edges) - 1):
        for position in range(edges[label], edges[label + 1]):
            labels[order[position]] = label
    return labels, len(edges) - 1


@compiled
def even_edges(is_tied: Flags, bin_count: int) -> Positions:
    """The edges of equal-frequency bins. Ties move an edge up, and may leave fewer bins."""
    row_count = len(is_tied)
    width = max(row_count // bin_count, 1)
    edges = np.empty(bin_count + 1, np.uint32)
    edges[0] = position = count = 0
    while position < row_count:
        count += 1
        position = row_count if count == bin_count else max(count * width, position + 1)
        while position < row_count and is_tied[position]:
            position += 1
        edges[count] = position
    return edges[: count + 1]


@compiled
def evenly_binned(columns: Columns, node: int, bin_count: int) -> Partition:
    """Equal-frequency bins of a continuous node, or the levels of a discrete one."""
    is_tied = columns.is_tied[node]
    # Bins of a single row grow to hold one value each.
    wanted = bin_count if columns.cell_counts[node] else len(is_tied)
    return binned(columns.orders[node], even_edges(is_tied, wanted))

"""Columns in sorted order, where a bin is a range of positions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing, compiled
from causalwire_server.engines.miic.binning.partitions import Partition
from causalwire_server.engines.miic.compiling import internal
from causalwire_server.engines.miic.table import node_blocks
from causalwire_server.engines.problem import Flags

# Cuts are sought only between the cells of a grid, which has at most this many.
MAX_CELLS = 50
_MIN_CONTINUOUS_VALUES = 3
# numpy sorts 16-bit numbers in linear time.
_MOST_RADIX_SORTED = 2**15 - 1

Nodes = NDArray[np.int64]
Positions = NDArray[np.uint32]


class Columns(NamedTuple):
    """Each array has one entry per node. Missing values count as a value.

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
    orders, is_tied = np.empty(codes.shape, np.uint32), np.zeros(codes.shape, bool)
    for nodes in node_blocks(codes):
        own = codes[nodes]
        if own.max(initial=0) <= _MOST_RADIX_SORTED:
            orders[nodes] = np.argsort(own.astype(np.int16), kind="stable")
        else:
            orders[nodes] = np.argsort(own)
        own = np.sort(own)
        is_tied[nodes, 1:] = own[:, 1:] == own[:, :-1]
    node_count, row_count = codes.shape
    counts = is_continuous.astype(np.int64)
    ungridded = Columns(orders, is_tied, np.zeros((0, 0), np.uint32), counts, counts)
    return on_rows(ungridded, np.arange(node_count), np.arange(row_count), row_count)


@compiled
def on_rows(columns: Columns, nodes: Nodes, new_rows: Nodes, row_count: int) -> Columns:
    """Some nodes, gridded afresh on some rows. `new_rows` numbers those, and is -1 for the rest."""
    result = Columns(
        np.empty((len(nodes), row_count), np.uint32),
        np.empty((len(nodes), row_count), np.bool_),
        np.empty((len(nodes), MAX_CELLS + 1), np.uint32),
        np.empty(len(nodes), np.int64),
        np.empty(len(nodes), np.int64),
    )
    for index in range(len(nodes)):
        order, is_tied = columns.orders[nodes[index]], columns.is_tied[nodes[index]]
        new_order, new_is_tied = result.orders[index], result.is_tied[index]
        place, value_count, is_repeat = np.uint64(0), 0, False
        for position in range(len(order)):
            row = new_rows[order[position]]
            is_repeat &= is_tied[position]
            if row >= 0:
                new_order[place], new_is_tied[place] = row, is_repeat
                value_count += not is_repeat
                place, is_repeat = place + np.uint64(1), True

        cell_count = 0
        if columns.cell_counts[nodes[index]] and value_count >= _MIN_CONTINUOUS_VALUES:
            values_per_cell, position = -(-value_count // MAX_CELLS), 0
            while position < row_count:
                result.cell_edges[index, cell_count] = position
                cell_count += 1
                if value_count == row_count:
                    position += values_per_cell
                    continue
                for _ in range(values_per_cell):
                    position = _past_ties(new_is_tied, position + 1)
        result.cell_edges[index, cell_count] = row_count
        result.cell_counts[index], result.value_counts[index] = cell_count, value_count
    return result


@borrowing
def _past_ties(is_tied: Flags, position: int) -> int:
    while position < len(is_tied) and is_tied[position]:
        position += 1
    return position


@internal
def binned(order: Positions, edges: Positions) -> Partition:
    """The bins between successive edges."""
    labels = np.empty(len(order), np.uint32)
    for label in range(len(edges) - 1):
        for position in range(edges[label], edges[label + 1]):
            labels[order[position]] = label
    return labels, len(edges) - 1


@internal
def even_edges(is_tied: Flags, bin_count: int) -> Positions:
    """The edges of equal-frequency bins. Ties move an edge up, and may leave fewer bins."""
    row_count = len(is_tied)
    width = max(row_count // bin_count, 1)
    edges = np.empty(bin_count + 1, np.uint32)
    edges[0] = position = count = 0
    while position < row_count:
        count += 1
        position = row_count if count == bin_count else max(count * width, position + 1)
        edges[count] = position = _past_ties(is_tied, position)
    return edges[: count + 1]


@internal
def evenly_binned(columns: Columns, node: int, bin_count: int) -> Partition:
    """Equal-frequency bins of a continuous node, or the levels of a discrete one."""
    is_tied = columns.is_tied[node]
    # Bins of a single row grow to hold one value each.
    wanted = bin_count if columns.cell_counts[node] else len(is_tied)
    return binned(columns.orders[node], even_edges(is_tied, wanted))

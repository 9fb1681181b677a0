"""The sign of an edge: Spearman's partial correlation of its ends, given its contributors."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.miic.table import MISSING, NO_NODE, Table
from causalwire_server.engines.problem import Flags, Floats, Indices

# With less than this share of its variance left, a node is a function of the contributors.
_SINGULAR = 1e-10


def partial_correlations(table: Table, is_ordered: Flags, pairs: Indices, given: Indices) -> Floats:
    """For each pair, on the rows complete in it and its contributors. Weights play no part.

    `given` is padded with `NO_NODE`. NaN where one of these nodes has no order, is constant on
    those rows, or is determined by the other contributors.
    """
    groups = np.column_stack([pairs, given]).astype(np.int64)
    is_node = groups != NO_NODE
    has_order = (is_ordered[groups] | ~is_node).all(axis=1)
    has_holes = (table.has_holes()[groups] & is_node).any(axis=1)
    complete = has_order & ~has_holes
    shared_nodes = np.unique(groups[is_node & complete[:, None]])
    shared = _rank_correlations(table, shared_nodes)

    result, sizes = np.full(len(pairs), np.nan), is_node.sum(axis=1)
    for size in np.unique(sizes):
        if (edges := np.flatnonzero((sizes == size) & complete)).size:
            places = np.searchsorted(shared_nodes, groups[edges, :size])
            result[edges] = _of_first_two(shared[places[:, :, None], places[:, None]])
        if (edges := np.flatnonzero((sizes == size) & has_order & has_holes)).size:
            own = [_rank_correlations(table, groups[edge, :size]) for edge in edges]
            result[edges] = _of_first_two(np.array(own))
    return result


def _rank_correlations(table: Table, nodes: Indices) -> Floats:
    """On the rows that have all the nodes. All 0 for a constant node."""
    is_complete = table.codes[nodes].min(axis=0, initial=0) != MISSING
    ranks = np.empty((len(nodes), len(is_complete)))
    _fill_ranks(table.codes, table.level_counts, nodes, is_complete, ranks)
    return ranks @ ranks.T


@compiled
def _fill_ranks(
    codes: NDArray[np.int32], level_counts: Indices, nodes: Indices, is_used: Flags, out: Floats
) -> None:
    """Mid-ranks, centred and scaled to a length of 1, and 0 in the rows that are not used."""
    for index in range(len(nodes)):
        # Shifted by one, so that the first entry stands for the rows that are not used.
        column, by_level = codes[nodes[index]], np.empty(level_counts[nodes[index]] + 1)
        for level in range(len(by_level)):
            by_level[level] = 0
        for row in range(len(column)):
            by_level[np.uint32((column[row] + 1) * is_used[row])] += 1
        total, below, squares = len(column) - by_level[0], 0.0, 0.0
        by_level[0] = 0
        for level in range(1, len(by_level)):
            count = by_level[level]
            by_level[level] = below + (count - total) / 2
            below, squares = below + count, squares + count * by_level[level] ** 2
        scale = 1 / np.sqrt(squares) if squares else 0.0
        for row in range(len(column)):
            out[index, row] = scale * by_level[np.uint32((column[row] + 1) * is_used[row])]


def _of_first_two(correlations: Floats) -> Floats:
    """Of the first two nodes of each matrix given the rest, which are regressed out one by one.

    Unlike inverting the matrix, this also works for a perfectly correlated pair.
    """

    def variance(node: int) -> Floats:
        return np.where(left[:, node, node] < _SINGULAR, np.nan, left[:, node, node])

    left = correlations
    while left.shape[1] > 2:
        last = left[:, -1, :-1]
        left = left[:, :-1, :-1] - last[:, :, None] * (last / variance(-1)[:, None])[:, None]
    result: Floats = np.clip(left[:, 0, 1] / np.sqrt(variance(0) * variance(1)), -1, 1)
    return result

"""The sign of an edge: Spearman's partial correlation of its ends, given its contributors."""

import math
from collections.abc import Sequence

import numpy as np

from causalwire_server.engines.miic.table import MISSING, Table
from causalwire_server.engines.problem import Flags, Floats, Indices

# With less than this share of its variance left, a node is a function of the contributors.
_SINGULAR = 1e-10


def partial_correlations(
    table: Table, is_ordered: Flags, pairs: Indices, given: Sequence[Sequence[int]]
) -> Floats:
    """For each pair, on the rows complete in it and its contributors. Weights play no part.

    NaN where one of these nodes has no order, is constant on those rows, or is determined by the
    other contributors.
    """
    groups = {
        edge: nodes
        for edge, (pair, contributors) in enumerate(zip(pairs.tolist(), given, strict=True))
        if is_ordered[nodes := [*pair, *contributors]].all()
    }
    has_holes = table.codes.min(axis=1) == MISSING
    is_shared = np.zeros(len(table.codes), bool)
    for nodes in groups.values():
        is_shared[nodes] |= not has_holes[nodes].any()
    shared = _rank_correlations(table.codes[is_shared])
    place_in_shared = np.cumsum(is_shared) - 1

    result = np.full(len(pairs), np.nan)
    for edge, nodes in groups.items():
        if is_shared[nodes].all():
            places = place_in_shared[nodes]
            correlations = shared[places[:, None], places]
        else:
            codes = table.codes[nodes]
            correlations = _rank_correlations(codes.compress((codes != MISSING).all(axis=0), 1))
        result[edge] = _partial_correlation(correlations)
    return result


def _rank_correlations(codes: Indices) -> Floats:
    """Of the mid-ranks of complete codes, shape (nodes, rows). All 0 for a constant node."""
    ranks = np.empty(codes.shape)
    for column, column_ranks in zip(codes, ranks, strict=True):
        levels = column.astype(np.intp)
        counts = np.bincount(levels)
        centred = np.cumsum(counts) - (counts + len(levels)) / 2
        centred /= math.sqrt(counts @ centred**2) or 1
        # No level is out of range; "clip" only spares numpy a buffer.
        centred.take(levels, out=column_ranks, mode="clip")
    return ranks @ ranks.T


def _partial_correlation(correlations: Floats) -> float:
    """Of the first two nodes given the rest, which are regressed out one by one.

    Unlike inverting the matrix, this also works for a perfectly correlated pair.
    """
    left = correlations
    while len(left) > 2:
        if left[-1, -1] < _SINGULAR:
            return math.nan
        left = left[:-1, :-1] - np.outer(left[-1, :-1], left[-1, :-1] / left[-1, -1])
    if min(left[0, 0], left[1, 1]) < _SINGULAR:
        return math.nan
    return max(-1.0, min(1.0, float(left[0, 1]) / math.sqrt(left[0, 0] * left[1, 1])))

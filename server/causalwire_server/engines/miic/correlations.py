"""Rank correlations: the sign of each edge, and the likeness of successive rows."""

from collections.abc import Sequence

import numpy as np

from causalwire_server.engines.miic.table import MISSING, Table
from causalwire_server.engines.problem import Flags, Floats, Indices

_DECAY_LAGS = 30
# The decay is read from the leading rows, as many as make this many values or the fewest rows.
_DECAY_CELLS, _FEWEST_DECAY_ROWS = 2**17, 2000
_SINGULAR = 1e-10


def _unit_ranks(codes: Indices) -> Floats:
    """Mid-ranks of each row of `codes`, centred and of unit length. A hole becomes 0."""
    ranks = np.empty(codes.shape)
    for column, out in zip(codes, ranks, strict=True):
        counts = np.bincount(column - MISSING)
        counts[0] = 0
        by_code = np.cumsum(counts) - (counts + counts.sum()) / 2
        by_code[0] = 0
        np.take(by_code / (np.sqrt(counts @ by_code**2) or 1), column - MISSING, out=out)
    return ranks


def partial_correlations(
    table: Table, is_ordered: Flags, pairs: Indices, given: Sequence[Sequence[int]]
) -> Floats:
    """Spearman's, for each pair given its contributors on their complete rows; NaN for none."""
    result = np.full(len(pairs), np.nan)
    groups = [[*pair, *nodes] for pair, nodes in zip(pairs.tolist(), given, strict=True)]
    has_holes = table.codes.min(axis=1) == MISSING
    ranks: dict[int, Floats] = {}
    for edge, nodes in enumerate(groups):
        if not is_ordered[nodes].all():
            continue
        if has_holes[nodes].any():
            codes = table.codes[nodes]
            unit = _unit_ranks(codes[:, (codes != MISSING).all(axis=0)])
        else:
            ranks |= {
                node: _unit_ranks(table.codes[[node]])[0] for node in nodes if node not in ranks
            }
            unit = np.array([ranks[node] for node in nodes])
        correlations = unit @ unit.T
        left = correlations[:2, :2]
        if len(nodes) > 2:
            weights = np.linalg.lstsq(correlations[2:, 2:], correlations[2:, :2])[0]
            left = left - correlations[:2, 2:] @ weights
        if left.diagonal().min() > _SINGULAR:
            result[edge] = np.clip(left[0, 1] / np.sqrt(left[0, 0] * left[1, 1]), -1, 1)
    return result


def decay(table: Table) -> Floats:
    """The mean autocorrelation of the nodes' ranks, at lags from 0."""
    row_count = max(_FEWEST_DECAY_ROWS, _DECAY_CELLS // len(table.codes))
    by_row = np.ascontiguousarray(_unit_ranks(table.codes[:, :row_count]).T)
    lags = range(min(_DECAY_LAGS + 1, len(by_row)))
    products = np.array([np.vdot(by_row[lag:], by_row[: len(by_row) - lag]) for lag in lags])
    result: Floats = products / (products[0] or 1)
    return result


def effective_size(autocorrelation: Floats, row_count: int) -> int:
    """The number of independent samples, if the autocorrelation decays exponentially."""
    first = max(float(autocorrelation[1]), 0)
    return max(1, round(row_count * (1 - first) / (1 + first)))

"""Samples as MIIC sees them: nothing but levels and ranks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.problem import Flags, Floats

MISSING = NO_NODE = -1
_FEWEST_CONTINUOUS_VALUES = 5
_SMALL = 256
_CELLS_PER_BLOCK, _FEWEST_NODES_PER_BLOCK = 2**18, 4


@dataclass(frozen=True)
class Table:
    """Coded samples.

    Attributes:
        codes: Shape (nodes, rows). Each value's rank among its node's distinct values, from 0, or
            `MISSING`.
        level_counts: The number of distinct values of each node.
        is_continuous: Which nodes are binned afresh for every term.
        weights: Each row's weight, or None where all have `common_weight`.
        common_weight: The effective number of samples over the number of rows.
    """

    codes: NDArray[np.int32]
    level_counts: NDArray[np.int64]
    is_continuous: Flags
    weights: Floats | None = None
    common_weight: float = 1.0

    @property
    def mean_weight(self) -> float:
        return self.common_weight if self.weights is None else float(self.weights.mean())

    def has_holes(self) -> Flags:
        """By node."""
        return np.asarray(self.codes.min(axis=1) == MISSING)


def table_of(
    columns: Floats,
    is_numeric: Flags,
    weights: Floats | None,
    common_weight: float,
    context: Context | None = None,
) -> Table:
    """Code `columns`, shape (nodes, rows). The numeric ones with enough values are continuous."""
    codes, level_counts = np.empty(columns.shape, np.int32), np.empty(len(columns), np.int64)

    def encode(nodes: slice) -> None:
        # A transposed table is read a few cache lines wide, which is quicker than column by column.
        own = np.ascontiguousarray(columns[nodes].copy("K"))
        level_counts[nodes] = [_encode(*pair) for pair in zip(own, codes[nodes], strict=True)]

    (context or Context()).map_here("Coding the values", encode, node_blocks(codes))
    is_continuous = is_numeric & (level_counts >= _FEWEST_CONTINUOUS_VALUES)
    return Table(codes, level_counts, is_continuous, weights, common_weight)


def node_blocks(codes: NDArray[np.int32]) -> list[slice]:
    """For work that passes over each node's rows a few times."""
    return blocks(
        len(codes), max(_FEWEST_NODES_PER_BLOCK, _CELLS_PER_BLOCK // max(codes.shape[1], 1))
    )


def _encode(column: Floats, codes: NDArray[np.int32]) -> int:
    """Fill in the codes, and return the number of distinct values."""
    if (count := _encode_small_whole_numbers(column, codes)) >= 0:
        return count
    order = column.argsort()
    ordered = column[order]
    present = ordered.searchsorted(np.nan)
    ranks = np.full(len(column), MISSING, np.int32)
    ranks[0] = 0
    (ordered[1:present] != ordered[: present - 1]).cumsum(out=ranks[1:present])
    codes[order] = ranks
    return int(ranks[present - 1]) + 1


@compiled
def _encode_small_whole_numbers(column: Floats, codes: NDArray[np.int32]) -> int:
    """Categories arrive like that, and need no sorting. Returns -1 for any other column."""
    ranks = np.zeros(_SMALL + 1, np.int32)
    for row in range(len(column)):
        value = column[row]
        if np.isnan(value):
            codes[row] = _SMALL
        elif 0 <= value < _SMALL and value == np.floor(value):
            codes[row] = np.int32(value)
        else:
            return -1
        ranks[codes[row]] = 1
    count = 0
    for level in range(_SMALL):
        count, ranks[level] = count + ranks[level], count
    ranks[_SMALL] = MISSING
    for row in range(len(column)):
        codes[row] = ranks[codes[row]]
    return count

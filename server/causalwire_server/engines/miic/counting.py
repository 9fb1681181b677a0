"""Information terms among discrete nodes, in nats times sample size.

Each term is made of sums, over the cells of a partition, of h(n) = n ln n and of the NML regret.
A `Workspace` holds the partitions of one edge X-Y and its contributors U, which all candidates Z
share. A candidate's holes are left out while counting, so they cost no partitions of their own.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from causalwire_server.engines.compiled import borrowing, inlined
from causalwire_server.engines.miic import nml
from causalwire_server.engines.miic.compiling import merged
from causalwire_server.engines.miic.partitions import (
    MOST_BITSET_LEVELS,
    Bits,
    Columns,
    Partitions,
    cell_counts,
    intersect,
    joint_counts,
    levels_among,
    new_partitions,
    refine,
    start,
)
from causalwire_server.engines.miic.table import NO_NODE, Table
from causalwire_server.engines.problem import Floats, Indices

_TABULATED_COUNTS = 2048

# The terms of an edge, all on the rows that have Z too: I(X;Y|U), I(X;Z|U), I(Y;Z|U), I(X;Y|U,Z).
BASE, X_SIDE, Y_SIDE, GIVEN = range(4)

# The partitions of a workspace, by the nodes that split them.
_U, _UX, _UY, _UXY, _XY, _SPARE = range(6)
# A term I(A;B|C) sums over C, CA, CB and CAB. By term: their partitions, and which Z splits.
_PARTS = np.array([[_U, _UX, _UY, _UXY], [_U, _UX] * 2, [_U, _UY] * 2, [_U, _UX, _UY, _UXY]])
_IS_SPLIT = np.array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1], [1, 1, 1, 1]], bool)

# Positions in `Workspace.state`. Bit p of the last is set once partition p is built.
_ROW_COUNT, _BUILT = range(2)


class Scorer(NamedTuple):
    """`entropies` and `regrets` are h(n) and, by number of levels, L(n, r) for small n."""

    common_weight: float
    use_mdl: bool
    entropies: Floats
    regrets: Floats
    binary_regrets: Floats


def scorer_of(table: Table, use_mdl: bool) -> Scorer:
    return Scorer(float(table.common_weight), use_mdl, *_lookup_tables(), nml.binary_regrets())


@cache
def _lookup_tables() -> tuple[Floats, Floats]:
    return nml.entropies(_TABULATED_COUNTS), nml.regrets(MOST_BITSET_LEVELS, _TABULATED_COUNTS)


class Workspace(NamedTuple):
    """One edge at a time. Its functions take `nodes`: X, Y and then U.

    Attributes:
        rows: Shape (2, words): those complete in `nodes`, and those of them that have Z.
        counts: Scratch, for two lists of cells.
    """

    cells: Partitions
    rows: Bits
    state: Indices
    counts: Floats


def new_workspace(columns: Columns, most_levels: int) -> Workspace:
    return Workspace(
        new_partitions(columns, _SPARE + 1, most_levels),
        np.empty((2, columns.present_bits.shape[1]), np.uint64),
        np.empty(2, np.int64),
        np.empty((2, columns.codes.shape[1] + 1)),
    )


@merged
def focus(present_bits: Bits, space: Workspace, nodes: Indices) -> None:
    """Turn to another edge."""
    rows = space.rows[0]
    count = intersect(present_bits[nodes[0]], present_bits[nodes[1]], rows)
    for index in range(2, len(nodes)):
        count = intersect(rows, present_bits[nodes[index]], rows)
    space.state[_ROW_COUNT], space.state[_BUILT] = count, 0


@merged
def rows_with(present_bits: Bits, rows: Bits, z: int) -> int:
    """Mark those of a workspace's rows that have Z, and return their number."""
    return intersect(rows[0], present_bits[z], rows[1])


@borrowing
def _build(columns: Columns, space: Workspace, nodes: Indices, partition: int) -> None:
    """Those by X or Y are built from that by U, and that by both from the one by X."""
    space.state[_BUILT] |= 1 << partition
    parent = _UX if partition == _UXY else _U
    first, end = (0, 1) if partition == _UX else (1, 2)
    if partition in (_U, _XY):
        first, end = (2, len(nodes)) if partition == _U else (0, 2)
        parent = _SPARE if (end - first) % 2 else partition
        start(columns, space.cells, space.rows[0], parent)
    for index in range(first, end):
        # It takes turns with the spare one, such that the last node lands in it.
        out = partition if (end - index) % 2 else _SPARE
        refine(columns, space.cells, parent, nodes[index], out)
        parent = out


@inlined
def term(
    columns: Columns, scorer: Scorer, space: Workspace, nodes: Indices, kind: int, z: int
) -> tuple[float, float]:
    """The information and complexity of one of the edge's terms, whose nodes are all discrete."""
    cells, counts, rows = space.cells, space.counts[0], space.rows[1]
    row_count = rows_with(columns.present_bits, space.rows, z)
    has_holes = row_count < space.state[_ROW_COUNT]

    a_levels = _levels(
        columns, cells.tallies, rows, row_count, nodes[1] if kind == Y_SIDE else nodes[0]
    )
    b_levels = _levels(
        columns, cells.tallies, rows, row_count, z if kind in (X_SIDE, Y_SIDE) else nodes[1]
    )
    if row_count <= 2 or a_levels < 2 or b_levels < 2:
        return 0.0, 0.0

    information = complexity = weight = 0.0
    for part in range(4):
        partition = _PARTS[kind, part]
        if not space.state[_BUILT] >> partition & 1:
            _build(columns, space, nodes, partition)
        if _IS_SPLIT[kind, part]:
            size = joint_counts(columns, cells, partition, z, has_holes, counts)
        else:
            required = z if has_holes else NO_NODE
            size = cell_counts(
                columns, cells, partition, required, row_count, columns.weights, counts
            )
        # Each end is charged for in the cells that it does not split.
        weight, entropy, regret = _sums(
            scorer,
            counts[:size],
            not len(columns.weights),
            0 if part & 1 else a_levels,
            0 if part & 2 else b_levels,
        )
        information += entropy if part in (0, 3) else -entropy
        complexity += regret / 2 if part else -regret / 2
    if scorer.use_mdl:
        complexity = (a_levels - 1) * (b_levels - 1) * np.log(weight) / 2
        for index in range(2, len(nodes) + (kind == GIVEN)):
            complexity *= _levels(
                columns, cells.tallies, rows, row_count, nodes[index] if index < len(nodes) else z
            )
    return information, complexity


@merged
def _levels(columns: Columns, tallies: Floats, rows: Bits, row_count: int, node: int) -> int:
    if row_count == columns.codes.shape[1]:
        return columns.first_level[node + 1] - columns.first_level[node]  # type: ignore[no-any-return]
    return levels_among(columns, tallies, node, rows)


@merged
def _sums(
    scorer: Scorer, counts: Floats, are_whole: bool, levels: int, other_levels: int
) -> tuple[float, float, float]:
    """Sum n, h(n), and L(n, levels) + L(n, other_levels) over some cells."""
    weight, _, entropies, regrets, binary = scorer
    tabulated = len(entropies) if levels < len(regrets) and other_levels < len(regrets) else 0
    total = entropy = regret = 0.0
    for cell in range(len(counts)):
        count = counts[cell]
        total += count
        if are_whole and count < len(entropies):
            entropy += entropies[np.uint32(count)]
        elif count > 0:
            entropy += count * np.log(count)
        rounded = np.int64(count * weight + 0.5)
        if rounded < tabulated:
            regret += (
                regrets[levels, np.uint32(rounded)] + regrets[other_levels, np.uint32(rounded)]
            )
        else:
            regret += nml.log_regret(rounded, levels, binary)  # type: ignore[arg-type]
            regret += nml.log_regret(rounded, other_levels, binary)  # type: ignore[arg-type]
    # With a common weight w, h(w n) is w h(n) plus a part that cancels in every term.
    return weight * total, weight * entropy, regret


@inlined
def divergence(columns: Columns, space: Workspace, nodes: Indices, z: int) -> float:
    """M KL(P, Q) for a discrete X and Y: P on the M rows that have Z, and Q on all the edge's."""
    # Not literals, for which numba would compile the callees again.
    by_xy, no_node = int(_XY), int(NO_NODE)
    if not space.state[_BUILT] >> by_xy & 1:
        _build(columns, space, nodes, by_xy)
    counts, kept, unweighted = space.counts[0], space.counts[1], columns.weights[:0]
    row_count, kept_count = space.state[_ROW_COUNT], rows_with(columns.present_bits, space.rows, z)
    cell_counts(columns, space.cells, by_xy, no_node, row_count, unweighted, counts)
    result = kept_count * np.log(row_count / kept_count)
    for cell in range(cell_counts(columns, space.cells, by_xy, z, kept_count, unweighted, kept)):
        result += kept[cell] * np.log(kept[cell] / counts[cell]) if kept[cell] else 0.0
    return result  # type: ignore[no-any-return]

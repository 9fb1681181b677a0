"""Information terms among discrete nodes, in nats times sample size.

Each term is made of sums, over the cells of a partition, of h(n) = n ln n and of the NML regret.
A `Workspace` holds the partitions of one edge and its contributors, which all candidates share.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from causalwire_server.engines.compiled import borrowing, compiled, inlined
from causalwire_server.engines.miic import nml
from causalwire_server.engines.miic.partitions import (
    Bits,
    Columns,
    Partition,
    cell_counts,
    joint_counts,
    keeps_the_distribution,
    new_partition,
    refine,
    start,
)
from causalwire_server.engines.miic.table import MISSING, Table
from causalwire_server.engines.problem import Flags, Floats, Indices

NO_NODE = -1
# Corrected information below this is rounding.
NEGLIGIBLE = 1e-9
_MOST_BITSET_LEVELS = 64
_TABULATED_COUNTS = 2048


class Counter(NamedTuple):
    """All that discrete terms need.

    Attributes:
        has_holes: By node.
        pairwise: The corrected information of each pair, once it is known.
        entropies, regrets: h(n) and, by number of levels, L(n, r) for small n.
    """

    columns: Columns
    has_holes: Flags
    common_weight: float
    use_mdl: bool
    pairwise: Floats
    entropies: Floats
    regrets: Floats
    binary_regrets: Floats


def counter_of(table: Table, use_mdl: bool) -> Counter:
    row_count = table.codes.shape[1]
    present = table.codes != MISSING
    level_counts = np.where(table.is_continuous, 0, table.level_counts)
    first_level = np.cumsum(level_counts) - level_counts
    present_bits = _packed(present)
    level_bits, large_size = present_bits[:0], row_count + 1
    if table.weights is None and 0 < level_counts.max() <= _MOST_BITSET_LEVELS:
        by_node = zip(table.codes, level_counts, strict=True)
        level_bits = np.vstack(
            [
                _packed(codes == np.arange(count, dtype=np.int32)[:, None])
                for codes, count in by_node
            ]
        )
        # Counting a bitset takes about a fifth as long per word and level as a list does per row.
        large_size = max(8, int(present_bits.shape[1] * level_counts[level_counts > 0].mean() / 5))
    weights = np.zeros(0) if table.weights is None else table.weights
    return Counter(
        Columns(
            table.codes, level_counts, level_bits, first_level, present_bits, weights, large_size
        ),
        np.asarray(~present.all(axis=1)),
        float(table.common_weight),
        use_mdl,
        np.zeros((len(level_counts),) * 2),
        *_lookup_tables(),
    )


def _packed(flags: Flags) -> Bits:
    octets = np.zeros((len(flags), 8 * -(-flags.shape[1] // 64)), np.uint8)
    octets[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return octets.view("<u8")


@cache
def _lookup_tables() -> tuple[Floats, Floats, Floats]:
    counts, regrets = (
        np.arange(_TABULATED_COUNTS),
        np.empty((_MOST_BITSET_LEVELS + 1, _TABULATED_COUNTS)),
    )
    nml.fill_regrets(nml.binary_regrets(), regrets)
    return np.asarray(xlogy(counts, counts), float), regrets, nml.binary_regrets()


class Workspace(NamedTuple):
    """An edge X-Y with contributors U, on the rows that are complete in them and in one more node.

    Attributes:
        by_u, by_ux, by_uy, by_uxy: The partitions. `by_none` has all the rows in one cell.
        nodes: That one more node, then X, Y and U, up to `state[_NODE_COUNT]`.
        state: See `_NODE_COUNT`.
        counts: Scratch.
    """

    counter: Counter
    by_none: Partition
    by_u: Partition
    by_ux: Partition
    by_uy: Partition
    by_uxy: Partition
    nodes: Indices
    state: Floats
    counts: Floats


# Positions in `Workspace.state`. All but the first describe the rows in use.
_NODE_COUNT, _ROWS, _WEIGHT, _X_LEVELS, _Y_LEVELS, _U_LEVELS, _BUILT = range(7)
# And I(X;Y|U) on them.
_INFORMATION, _COMPLEXITY = 7, 8
_EXTRA, _X, _Y, _FIRST_U = range(4)


@compiled
def new_workspace(counter: Counter) -> Workspace:
    columns = counter.columns
    node_count, row_count = columns.codes.shape
    return Workspace(
        counter,
        new_partition(columns),
        new_partition(columns),
        new_partition(columns),
        new_partition(columns),
        new_partition(columns),
        np.empty(node_count + _FIRST_U, np.int64),
        np.zeros(9),
        np.empty(row_count + 1),
    )


@borrowing
def focus(space: Workspace, x: int, y: int, given: Indices) -> None:
    """Turn to another edge. `given` may be padded with `NO_NODE`."""
    nodes, count = space.nodes, _FIRST_U
    nodes[_EXTRA], nodes[_X], nodes[_Y] = NO_NODE, x, y
    for node in given:
        if node != NO_NODE:
            nodes[count] = node
            count += 1
    space.state[_NODE_COUNT], space.state[_BUILT] = count, 0


@borrowing
def use_rows_of(space: Workspace, extra: int) -> None:
    """Build the partitions on the rows where `extra` is present too, unless they already are."""
    state, columns = space.state, space.counter.columns
    nodes = space.nodes[: int(state[_NODE_COUNT])]
    x, y = nodes[_X], nodes[_Y]
    if extra == NO_NODE or not space.counter.has_holes[extra]:
        extra = x
    if nodes[_EXTRA] == extra:
        return
    nodes[_EXTRA] = extra
    state[_ROWS], state[_BUILT] = start(columns, nodes, space.by_none), 0
    state[_WEIGHT] = space.counts[0] if cell_counts(columns, space.by_none, space.counts) else 0
    state[_WEIGHT] *= space.counter.common_weight
    state[_X_LEVELS], state[_Y_LEVELS], state[_U_LEVELS] = _levels(space, x), _levels(space, y), 1
    # Two partitions take turns, such that the last contributor ends up in `by_u`.
    cells, spare = space.by_ux, space.by_u
    if (len(nodes) - _FIRST_U) % 2 == 0:
        cells, spare = spare, cells
    start(columns, nodes, cells)
    for node in nodes[_FIRST_U:]:
        refine(columns, cells, node, spare)
        cells, spare = spare, cells
        state[_U_LEVELS] *= _levels(space, node)
    refine(columns, space.by_u, x, space.by_ux)
    state[_INFORMATION], state[_COMPLEXITY] = _with_node(space, space.by_ux, state[_X_LEVELS], y)


@borrowing
def _build_other_side(space: Workspace) -> None:
    if not space.state[_BUILT]:
        refine(space.counter.columns, space.by_u, space.nodes[_Y], space.by_uy)
        refine(space.counter.columns, space.by_ux, space.nodes[_Y], space.by_uxy)
        space.state[_BUILT] = 1


@inlined
def corrected(information: float, complexity: float) -> float:
    return information - complexity if information - complexity > NEGLIGIBLE else 0.0


@borrowing
def _levels(space: Workspace, node: int) -> float:
    """The levels that a node has in the rows in use."""
    columns = space.counter.columns
    if space.state[_ROWS] == columns.codes.shape[1]:
        return float(columns.level_counts[node])
    return float(joint_counts(columns, space.by_none, node, space.counts))


@borrowing
def _sums(
    space: Workspace, cells: Partition, node: int, levels: float, other_levels: float
) -> tuple[float, float, float]:
    """Sum h(n), L(n, levels) and L(n, other_levels) over the cells, split by `node` if given."""
    counter, counts = space.counter, space.counts
    if node == NO_NODE:
        size = cell_counts(counter.columns, cells, counts)
    else:
        size = joint_counts(counter.columns, cells, node, counts)
    entropies, regrets, weight = counter.entropies, counter.regrets, counter.common_weight
    first, second, whole = int(levels), int(other_levels), len(counter.columns.weights) == 0
    tabulated = len(entropies) if max(first, second) < len(regrets) else 0
    entropy = regret = other_regret = 0.0
    for cell in range(size):
        count = counts[cell]
        if whole and count < len(entropies):
            entropy += entropies[np.uint32(count)]
        elif count > 0:
            entropy += count * np.log(count)
        rounded = np.uint32(count * weight + 0.5)
        if rounded < tabulated:
            regret += regrets[first, rounded]
            other_regret += regrets[second, rounded]
        else:
            regret += nml.log_regret(int(count * weight + 0.5), first, counter.binary_regrets)
            other_regret += nml.log_regret(
                int(count * weight + 0.5), second, counter.binary_regrets
            )
    # With a common weight w, h(w n) is w h(n) plus a part that cancels in every term.
    return weight * entropy, regret, other_regret


@borrowing
def _with_node(space: Workspace, by_uv: Partition, v_levels: float, z: int) -> tuple[float, float]:
    """The information and complexity of V and Z given U, where V is X or Y."""
    z_levels, state = _levels(space, z), space.state
    if state[_ROWS] <= 2 or v_levels < 2 or z_levels < 2:
        return 0.0, 0.0
    none = int(NO_NODE)  # Not a literal, for which numba would compile `_sums` again.
    h_u, u_for_v, u_for_z = _sums(space, space.by_u, none, v_levels, z_levels)
    h_uv, uv_for_z, _ = _sums(space, by_uv, none, z_levels, 0.0)
    h_uz, uz_for_v, _ = _sums(space, space.by_u, z, v_levels, 0.0)
    h_uvz, _, _ = _sums(space, by_uv, z, 0.0, 0.0)
    information = h_uvz + h_u - h_uv - h_uz
    if space.counter.use_mdl:
        return information, _description_length(space, v_levels, z_levels, 1.0)
    return information, (uz_for_v - u_for_v + uv_for_z - u_for_z) / 2


@inlined
def _description_length(space: Workspace, levels: float, other: float, contexts: float) -> float:
    parameters = (levels - 1) * (other - 1) * contexts * space.state[_U_LEVELS]
    return parameters * np.log(space.state[_WEIGHT]) / 2  # type: ignore[no-any-return]


@borrowing
def sides(space: Workspace, z: int) -> tuple[float, float, float]:
    """See `ranking.sides`."""
    counter, state, x, y = space.counter, space.state, space.nodes[_X], space.nodes[_Y]
    holes = counter.has_holes
    if state[_NODE_COUNT] == _FIRST_U and not (holes[x] or holes[y] or holes[z]):
        return counter.pairwise[x, y], counter.pairwise[x, z], counter.pairwise[y, z]
    use_rows_of(space, z)
    information, complexity = _with_node(space, space.by_ux, state[_X_LEVELS], z)
    first, second = corrected(information, complexity), 0.0
    base = corrected(state[_INFORMATION], state[_COMPLEXITY])
    if first > base > 0:
        _build_other_side(space)
        information, complexity = _with_node(space, space.by_uy, state[_Y_LEVELS], z)
        second = corrected(information, complexity)
    return base, first, second


@borrowing
def given(space: Workspace, z: int) -> tuple[float, float, float]:
    """See `ranking.given`."""
    use_rows_of(space, z)
    state = space.state
    x_levels, y_levels = state[_X_LEVELS], state[_Y_LEVELS]
    if z == NO_NODE or state[_ROWS] <= 2 or x_levels < 2 or y_levels < 2:
        return state[_INFORMATION], state[_COMPLEXITY], state[_ROWS]
    _build_other_side(space)
    h_u, u_for_x, u_for_y = _sums(space, space.by_u, z, x_levels, y_levels)
    h_ux, ux_for_y, _ = _sums(space, space.by_ux, z, y_levels, 0.0)
    h_uy, uy_for_x, _ = _sums(space, space.by_uy, z, x_levels, 0.0)
    h_uxy, _, _ = _sums(space, space.by_uxy, z, 0.0, 0.0)
    complexity = (uy_for_x - u_for_x + ux_for_y - u_for_y) / 2
    if space.counter.use_mdl:
        complexity = _description_length(space, x_levels, y_levels, _levels(space, z))
    return h_uxy + h_u - h_ux - h_uy, complexity, state[_ROWS]


@borrowing
def is_unbiased(space: Workspace, z: int) -> bool:
    """See `ranking.is_unbiased`."""
    if not space.counter.has_holes[z]:
        return True
    use_rows_of(space, z)
    state = space.state
    if state[_ROWS] <= 2 or min(state[_X_LEVELS], state[_Y_LEVELS]) < 2:
        return False
    return _passes_divergence_test(space, z)


@borrowing
def _passes_divergence_test(space: Workspace, z: int) -> bool:
    columns, nodes = space.counter.columns, space.nodes[_X : int(space.state[_NODE_COUNT])]
    # The test borrows two partitions, which the next term must then build again.
    space.state[_BUILT] = 0
    start(columns, nodes, space.by_uxy)
    refine(columns, space.by_uxy, nodes[0], space.by_uy)
    refine(columns, space.by_uy, nodes[1], space.by_uxy)
    return keeps_the_distribution(columns, space.by_uxy, z)


@compiled
def term(counter: Counter, x: int, y: int, u: Indices, extra: int) -> tuple[float, float, float]:
    """One term on its own, on the rows where `extra`, of any kind, is present too."""
    space = new_workspace(counter)
    focus(space, x, y, u)
    use_rows_of(space, extra)
    return space.state[_INFORMATION], space.state[_COMPLEXITY], space.state[_ROWS]


@compiled
def pair_is_unbiased(counter: Counter, x: int, y: int, u: Indices, z: int) -> bool:
    """The test of `is_unbiased` on its own, where only X and Y need be discrete."""
    space = new_workspace(counter)
    focus(space, x, y, u)
    return _passes_divergence_test(space, z)

"""Rows grouped into cells by the joint levels of some discrete nodes, and counts within them.

Only cells that hold a row exist, so no number of nodes or levels can overflow a code. A large cell
is a bitset, which is counted by AND and popcount, 64 rows at a time. A small one lists its rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing
from causalwire_server.engines.miic.compiling import merged
from causalwire_server.engines.miic.table import MISSING, NO_NODE, Table
from causalwire_server.engines.problem import Flags, Floats, Indices

Bits = NDArray[np.uint64]

MOST_BITSET_LEVELS = 64
# Columns of `Partitions.sizes`: the number of large and of small cells.
_LARGE, _SMALL = 0, 1


class Columns(NamedTuple):
    """Discrete nodes, as the compiled loops take them.

    Attributes:
        codes: As in `Table`.
        first_level: Where each node's levels start, then their total. A continuous node has none.
        level_bits: Shape (levels of all nodes, words): the rows that have each level. It is empty
            where rows have weights, or some node has too many levels.
        present_bits: Shape (nodes, words): the rows where each node is not missing.
        weights: Each row's; empty where all are equal.
        large_size: The fewest rows of a large cell.
    """

    codes: NDArray[np.int32]
    first_level: Indices
    level_bits: Bits
    present_bits: Bits
    weights: Floats
    large_size: int


class Partitions(NamedTuple):
    """Several partitions, stacked, since numba takes long to compile for each array it passes.

    In partition p, large cell i is `bits[p, i]`, with `counts[p, i]` rows. Small cell i is
    `rows[p, ends[p, i] : ends[p, i + 1]]`. The last three arrays are scratch, by level. `places`
    and `tallies` are zero between calls.
    """

    bits: Bits
    counts: Indices
    rows: NDArray[np.uint32]
    ends: NDArray[np.uint32]
    sizes: Indices
    places: NDArray[np.uint32]
    seen: NDArray[np.uint32]
    tallies: Floats


def columns_of(table: Table) -> Columns:
    level_counts = np.where(table.is_continuous, 0, table.level_counts)
    present_bits = _packed(table.codes != MISSING)
    level_bits, large_size = present_bits[:0], table.codes.shape[1] + 1
    if table.weights is None and 0 < level_counts.max() <= MOST_BITSET_LEVELS:
        level_bits = np.vstack(
            [
                _packed(codes == np.arange(count, dtype=np.int32)[:, None])
                for codes, count in zip(table.codes, level_counts, strict=True)
            ]
        )
        # Counting a bitset takes about a fifth as long per word and level as a list does per row.
        large_size = max(8, int(present_bits.shape[1] * level_counts[level_counts > 0].mean() / 5))
    weights = np.zeros(0) if table.weights is None else table.weights
    first_level = np.append(0, np.cumsum(level_counts))
    return Columns(table.codes, first_level, level_bits, present_bits, weights, large_size)


def _packed(flags: Flags) -> Bits:
    octets = np.zeros((len(flags), 8 * -(-flags.shape[1] // 64)), np.uint8)
    octets[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return octets.view("<u8")


def new_partitions(columns: Columns, count: int, most_levels: int) -> Partitions:
    row_count, word_count = columns.codes.shape[1], columns.present_bits.shape[1]
    most_large = row_count // columns.large_size + 1
    return Partitions(
        np.empty((count, most_large, word_count), np.uint64),
        np.empty((count, most_large), np.int64),
        np.empty((count, row_count), np.uint32),
        np.empty((count, row_count + 1), np.uint32),
        np.empty((count, 2), np.int64),
        np.zeros(most_levels, np.uint32),
        np.empty(most_levels + 1, np.uint32),
        np.zeros(most_levels + 1),
    )


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, words: builder.ctpop(words[0])


@borrowing
def common(first: Bits, second: Bits) -> int:
    """The number of rows in both."""
    count = np.uint64(0)
    for word in range(len(first)):
        count += _popcount(first[word] & second[word])
    return np.int64(count)  # type: ignore[return-value]


@borrowing
def intersect(first: Bits, second: Bits, out: Bits) -> int:
    """Mark the rows in both, and return their number."""
    count = np.uint64(0)
    for word in range(len(first)):
        out[word] = both = first[word] & second[word]
        count += _popcount(both)
    return np.int64(count)  # type: ignore[return-value]


@merged
def levels_among(columns: Columns, tallies: Floats, node: int, rows: Bits) -> int:
    """The number of levels that a node has in some rows, where it is present."""
    first, end = columns.first_level[node], columns.first_level[node + 1]
    count = 0
    if len(columns.level_bits):
        for level in range(first, end):
            for word in range(len(rows)):
                if rows[word] & columns.level_bits[level, word]:
                    count += 1
                    break
        return count
    for row in range(columns.codes.shape[1]):
        has_weight = not len(columns.weights) or columns.weights[row] > 0
        if has_weight and rows[row >> 6] >> np.uint64(row & 63) & np.uint64(1):
            count += tallies[columns.codes[node, row]] == 0
            tallies[columns.codes[node, row]] = 1
            if count == end - first:
                break
    for level in range(end - first):
        tallies[level] = 0
    return count


@merged
def start(columns: Columns, cells: Partitions, rows: Bits, out: int) -> None:
    """Make partition `out` one cell of some rows."""
    cells.sizes[out, _LARGE] = cells.sizes[out, _SMALL] = cells.ends[out, 0] = 0
    _add_cell(cells, out, rows, rows, columns.large_size)


@merged
def _add_cell(cells: Partitions, out: int, first: Bits, second: Bits, large_size: int) -> None:
    """Add the rows that are in both, as a large cell or a small one."""
    sizes = cells.sizes[out]
    bits = cells.bits[out, sizes[_LARGE]]
    count = intersect(first, second, bits)
    if count >= large_size:
        cells.counts[out, sizes[_LARGE]] = count
        sizes[_LARGE] += 1
    elif count:
        rows, position = cells.rows[out], np.int64(cells.ends[out, sizes[_SMALL]])
        for word in range(len(bits)):
            remaining = bits[word]
            while remaining:
                below = remaining - np.uint64(1)
                rows[position] = 64 * word + np.int64(_popcount(below & ~remaining))
                position += 1
                remaining &= below
        sizes[_SMALL] += 1
        cells.ends[out, sizes[_SMALL]] = position


@borrowing
def refine(columns: Columns, cells: Partitions, parent: int, node: int, out: int) -> None:
    """Split each cell of `parent` by the levels of a node that is present in all its rows."""
    cells.sizes[out, _LARGE] = cells.sizes[out, _SMALL] = cells.ends[out, 0] = 0
    for cell in range(cells.sizes[parent, _LARGE]):
        for level in range(columns.first_level[node], columns.first_level[node + 1]):
            level_bits = columns.level_bits[level]
            _add_cell(cells, out, cells.bits[parent, cell], level_bits, columns.large_size)

    # A counting sort of each small cell, which touches only the levels that occur in it.
    places, seen, codes = cells.places, cells.seen, columns.codes[node]
    rows, ends = cells.rows[parent], cells.ends[parent]
    new_rows, new_ends = cells.rows[out], cells.ends[out]
    size = cells.sizes[out, _SMALL]
    for cell in range(cells.sizes[parent, _SMALL]):
        seen_count = 0
        for position in range(ends[cell], ends[cell + 1]):
            own_level = np.uint32(codes[rows[position]])
            seen[seen_count] = own_level
            seen_count += places[own_level] == 0
            places[own_level] += 1
        for index in range(seen_count):
            new_ends[size + 1] = new_ends[size] + places[seen[index]]
            places[seen[index]] = new_ends[size]
            size += 1
        for position in range(ends[cell], ends[cell + 1]):
            row = rows[position]
            own_level = np.uint32(codes[row])
            new_rows[places[own_level]] = row
            places[own_level] += 1
        for index in range(seen_count):
            places[seen[index]] = 0
    cells.sizes[out, _SMALL] = size


@merged
def joint_counts(
    columns: Columns, cells: Partitions, partition: int, node: int, has_holes: bool, out: Floats
) -> int:
    """List the weights of the cells that `refine` would give, without building them.

    Rows that lack the node are left out. Returns the number of cells. `out` needs room for one
    more than there are rows.
    """
    first, codes, weights = columns.first_level[node], columns.codes[node], columns.weights
    level_count = columns.first_level[node + 1] - first
    size = 0
    for cell in range(cells.sizes[partition, _LARGE]):
        bits, remaining = cells.bits[partition, cell], cells.counts[partition, cell]
        for level in range(level_count):
            last = (level == level_count - 1 and not has_holes) or not remaining
            count = remaining if last else common(bits, columns.level_bits[first + level])
            remaining -= count
            out[size] = count
            size += count > 0

    # Shifted by one, so that the first tally takes the holes.
    tallies, rows, ends = cells.tallies, cells.rows[partition], cells.ends[partition]
    for cell in range(cells.sizes[partition, _SMALL]):
        begin, end = ends[cell], ends[cell + 1]
        if len(weights):
            for position in range(begin, end):
                tallies[np.uint32(codes[rows[position]] + 1)] += weights[rows[position]]
        else:
            for position in range(begin, end):
                tallies[np.uint32(codes[rows[position]] + 1)] += 1
        tallies[0] = 0
        # Whichever is shorter: all the levels, or the cell's rows again.
        by_level = level_count <= np.int64(end - begin)
        for index in range(level_count if by_level else np.int64(end - begin)):
            tally = np.uint32(1 + (index if by_level else codes[rows[np.uint32(begin + index)]]))
            out[size] = tallies[tally]
            size += tallies[tally] > 0
            tallies[tally] = 0
    return size


@merged
def cell_counts(
    columns: Columns,
    cells: Partitions,
    partition: int,
    node: int,
    row_count: int,
    weights: Floats,
    out: Floats,
) -> int:
    """List the weights of the cells themselves, in the `row_count` rows that have `node`.

    Returns their number. `NO_NODE` is in all rows. Without `weights`, each row counts once.
    """
    large, small = cells.sizes[partition, _LARGE], cells.sizes[partition, _SMALL]
    for cell in range(large):
        if node == NO_NODE:
            out[cell] = cells.counts[partition, cell]
        elif cell == large - 1 and not small:
            out[cell] = row_count
        else:
            out[cell] = count = common(cells.bits[partition, cell], columns.present_bits[node])
            row_count -= count
    rows, ends = cells.rows[partition], cells.ends[partition]
    for cell in range(small):
        total = 0.0
        if node == NO_NODE and not len(weights):
            total += ends[cell + 1] - ends[cell]
        else:
            for position in range(ends[cell], ends[cell + 1]):
                if node == NO_NODE or columns.codes[node, rows[position]] != MISSING:
                    total += weights[rows[position]] if len(weights) else 1.0
        out[large + cell] = total
    return large + small  # type: ignore[no-any-return]

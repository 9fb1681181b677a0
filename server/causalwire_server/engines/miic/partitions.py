"""Rows grouped into cells by the joint levels of some discrete nodes, and counts within them.

Only cells that hold a row exist, so no number of nodes or levels can overflow a code. A large cell
is a bitset, which is counted by AND and popcount, 64 rows at a time. A small one lists its rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing, compiled, inlined
from causalwire_server.engines.problem import Floats, Indices

Bits = NDArray[np.uint64]

# Positions in `Partition.sizes`: the number of large and of small cells.
LARGE, SMALL = 0, 1


class Columns(NamedTuple):
    """Discrete nodes, as the compiled loops take them.

    Attributes:
        codes, level_counts: As in `Table`.
        level_bits: Shape (levels of all nodes, words): the rows that have each level.
        first_level: Where each node's levels start in `level_bits`.
        present_bits: Shape (nodes, words): the rows where each node is not missing.
        weights: Each row's; empty where all are equal.
        large_size: The fewest rows of a large cell. Above the row count, `level_bits` goes unused.
    """

    codes: NDArray[np.int32]
    level_counts: Indices
    level_bits: Bits
    first_level: Indices
    present_bits: Bits
    weights: Floats
    large_size: int


class Partition(NamedTuple):
    """Large cell i is `bits[i]`, with `counts[i]` rows. Small cell i is `rows[ends[i]:ends[i+1]]`.

    The last three arrays are scratch, by level. `places` and `tallies` are zero between calls.
    """

    bits: Bits
    counts: Indices
    rows: NDArray[np.int32]
    ends: NDArray[np.int32]
    sizes: Indices
    places: NDArray[np.int32]
    seen: NDArray[np.int32]
    tallies: Floats


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, words: builder.ctpop(words[0])


@compiled
def new_partition(columns: Columns) -> Partition:
    row_count, word_count = columns.codes.shape[1], columns.present_bits.shape[1]
    most_large = row_count // columns.large_size + 1
    most_levels = columns.level_counts.max()
    return Partition(
        np.empty((most_large, word_count), np.uint64),
        np.empty(most_large, np.int64),
        np.empty(row_count, np.int32),
        np.empty(row_count + 1, np.int32),
        np.zeros(2, np.int64),
        np.zeros(most_levels, np.int32),
        np.empty(most_levels + 1, np.int32),
        np.zeros(most_levels),
    )


@borrowing
def start(columns: Columns, nodes: Indices, out: Partition) -> int:
    """One cell of the rows where all of `nodes` are present. Returns their number."""
    bits, present = out.bits, columns.present_bits
    for word in range(bits.shape[1]):
        bits[0, word] = present[nodes[0], word]
    for node in nodes[1:]:
        for word in range(bits.shape[1]):
            bits[0, word] &= present[node, word]
    out.sizes[LARGE] = out.sizes[SMALL] = out.ends[0] = 0
    return _file_cell(columns, out)


@borrowing
def _file_cell(columns: Columns, out: Partition) -> int:
    """Keep the bitset just past the large cells as one of them, or turn it into a small cell."""
    bits, cell = out.bits, out.sizes[LARGE]
    count = _common(bits, cell, bits, cell)
    if count >= columns.large_size:
        out.counts[cell] = count
        out.sizes[LARGE] += 1
    elif count:
        rows, position = out.rows, out.ends[out.sizes[SMALL]]
        for word in range(bits.shape[1]):
            remaining = bits[cell, word]
            while remaining:
                below = remaining - np.uint64(1)
                rows[position] = 64 * word + np.int64(_popcount(below & ~remaining))
                position += 1
                remaining &= below
        out.sizes[SMALL] += 1
        out.ends[out.sizes[SMALL]] = position
    return count


@inlined
def _common(first: Bits, first_row: int, second: Bits, second_row: int) -> int:
    count = np.uint64(0)
    for word in range(first.shape[1]):
        count += _popcount(first[first_row, word] & second[second_row, word])
    return np.int64(count)  # type: ignore[return-value]


@borrowing
def refine(columns: Columns, cells: Partition, node: int, out: Partition) -> None:
    """Split each cell by the levels of a node that is present in all its rows."""
    level_count, codes = columns.level_counts[node], columns.codes[node]
    out.sizes[LARGE] = out.sizes[SMALL] = out.ends[0] = 0
    bits, parent_bits, level_bits = out.bits, cells.bits, columns.level_bits
    for cell in range(cells.sizes[LARGE]):
        for level in range(columns.first_level[node], columns.first_level[node] + level_count):
            child = out.sizes[LARGE]
            for word in range(bits.shape[1]):
                bits[child, word] = parent_bits[cell, word] & level_bits[level, word]
            _file_cell(columns, out)

    # A counting sort of each small cell, which touches only the levels that occur in it.
    places, seen = out.places, out.seen
    rows, ends, new_rows, new_ends = cells.rows, cells.ends, out.rows, out.ends
    size = out.sizes[SMALL]
    for cell in range(cells.sizes[SMALL]):
        seen_count = 0
        for position in range(ends[cell], ends[cell + 1]):
            level = codes[np.uint32(rows[np.uint32(position)])]
            seen[seen_count] = level
            seen_count += places[np.uint32(level)] == 0
            places[np.uint32(level)] += 1
        for index in range(seen_count):
            new_ends[size + 1] = new_ends[size] + places[seen[index]]
            places[seen[index]] = new_ends[size]
            size += 1
        for position in range(ends[cell], ends[cell + 1]):
            row = rows[np.uint32(position)]
            own_level = np.uint32(codes[np.uint32(row)])
            new_rows[np.uint32(places[own_level])] = row
            places[own_level] += 1
        for index in range(seen_count):
            places[seen[index]] = 0
    out.sizes[SMALL] = size


@borrowing
def joint_counts(columns: Columns, cells: Partition, node: int, out: Floats) -> int:
    """List the weights of the cells that `refine` would give, without building them.

    Returns their number. `out` needs room for one more than there are rows.
    """
    level_count, codes, weights = columns.level_counts[node], columns.codes[node], columns.weights
    bits, level_bits, first = cells.bits, columns.level_bits, columns.first_level[node]
    size = 0
    for cell in range(cells.sizes[LARGE]):
        remaining = cells.counts[cell]
        for level in range(level_count):
            last = level == level_count - 1 or not remaining
            count = remaining if last else _common(bits, cell, level_bits, first + level)
            remaining -= count
            out[size] = count
            size += count > 0

    counts, rows, ends = cells.tallies, cells.rows, cells.ends
    for cell in range(cells.sizes[SMALL]):
        begin, end = np.uint32(ends[cell]), np.uint32(ends[cell + 1])
        if len(weights):
            for position in range(begin, end):
                counts[codes[rows[position]]] += weights[rows[position]]
        else:
            for position in range(begin, end):
                counts[np.uint32(codes[np.uint32(rows[position])])] += 1
        # Whichever is shorter: all the levels, or the cell's rows again.
        by_level = level_count <= end - begin
        for index in range(level_count if by_level else np.int64(end - begin)):
            level = index if by_level else codes[rows[begin + index]]
            out[size] = counts[level]
            size += counts[level] > 0
            counts[level] = 0
    return size


@borrowing
def cell_counts(columns: Columns, cells: Partition, out: Floats) -> int:
    """List the weights of the cells themselves, and return their number."""
    size = cells.sizes[LARGE]
    for cell in range(size):
        out[cell] = cells.counts[cell]
    for cell in range(cells.sizes[SMALL]):
        out[size] = 0 if len(columns.weights) else cells.ends[cell + 1] - cells.ends[cell]
        if len(columns.weights):
            for position in range(cells.ends[cell], cells.ends[cell + 1]):
                out[size] += columns.weights[cells.rows[position]]
        size += 1
    return size  # type: ignore[no-any-return]


@borrowing
def keeps_the_distribution(columns: Columns, cells: Partition, node: int) -> bool:
    """Whether M KL(P || Q) <= ln M, for Q over all rows and P over the M that have `node`."""
    large, small = cells.sizes[LARGE], cells.sizes[SMALL]
    total = kept_total = 0
    result = 0.0
    for cell in range(large + small):
        if cell < large:
            count, kept = cells.counts[cell], _common(cells.bits, cell, columns.present_bits, node)
        else:
            begin, end = cells.ends[cell - large], cells.ends[cell - large + 1]
            count, kept = np.int64(end - begin), 0
            for position in range(begin, end):
                kept += columns.codes[node, cells.rows[position]] >= 0
        total, kept_total = total + count, kept_total + kept
        result += kept * np.log(kept / count) if kept else 0.0
    return kept_total > 0 and result + kept_total * np.log(total / kept_total) <= np.log(kept_total)

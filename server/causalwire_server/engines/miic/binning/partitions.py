"""Partitions of the rows: a label for each row, and a bound on the labels.

Labels and positions are unsigned throughout, which spares numba's test for negative indices.
"""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing, inlined
from causalwire_server.engines.miic.compiling import internal

Labels = NDArray[np.uint32]
Partition = tuple[Labels, int]

# Up to this many labels per row, passing over unused labels is cheaper than removing them.
_LABELS_PER_ROW = 2
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


@inlined
def whole(row_count: int) -> Partition:
    """All rows in one part."""
    labels = np.empty(row_count, np.uint32)
    for row in range(row_count):
        labels[row] = 0
    return labels, min(row_count, 1)


@internal
def joined(first: Partition, second: Partition) -> Partition:
    """The joint partition. Its bound stays in proportion to the rows, so it cannot overflow."""
    (major, major_count), (minor, minor_count) = first, second
    if minor_count == 1:
        return first
    if major_count == 1:
        return second
    labels = np.empty(len(major), np.uint32)
    if major_count * minor_count > _LABELS_PER_ROW * len(labels):
        return labels, _number_pairs(major, minor, labels)
    for row in range(len(labels)):
        labels[row] = major[row] * np.uint32(minor_count) + minor[row]
    return labels, major_count * minor_count


@inlined
def _number_pairs(major: Labels, minor: Labels, labels: Labels) -> int:
    """Label the pairs that occur, by a hash table of the row where each occurs first."""
    bits = 2
    while 1 << bits < 4 * len(labels):
        bits += 1
    first_rows = np.empty(1 << bits, np.int32)
    for index in range(len(first_rows)):
        first_rows[index] = -1
    count = 0
    for row in range(len(labels)):
        key = np.uint64(major[row]) << np.uint64(32) | np.uint64(minor[row])
        slot = np.int64(key * np.uint64(_HASH_MULTIPLIER) >> np.uint64(64 - bits))
        while True:
            other = first_rows[slot]
            if other < 0:
                first_rows[slot], labels[row] = row, count
                count += 1
                break
            if major[other] == major[row] and minor[other] == minor[row]:
                labels[row] = labels[other]
                break
            slot = (slot + 1) & (len(first_rows) - 1)
    return count


@borrowing
def are_same(first: Partition, second: Partition) -> bool:
    """Whether each row has the same label in both."""
    first_labels, second_labels = first[0], second[0]
    differences = 0
    for row in range(len(first_labels)):
        differences += first_labels[row] != second_labels[row]
    return differences == 0

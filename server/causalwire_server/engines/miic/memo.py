"""The binned terms that are known, and requests for those that are not.

Such a term costs a thousand times a look-up, and many edges ask for the same ones. So a ranking
only looks them up, and notes what it lacks. That is worked out, each term once and on all threads,
and the ranking runs again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing, inlined
from causalwire_server.engines.miic.compiling import borrowing_entry
from causalwire_server.engines.miic.table import NO_NODE
from causalwire_server.engines.problem import Floats, Indices

Keys = NDArray[np.uint64]

# Columns of a request. The term is that of two ends given the nodes from `FIRST_GIVEN` on, in the
# rows that have the `REQUIRED` node too. With a `TESTED` node, it is the divergence of its holes.
FIRST_END, SECOND_END, REQUIRED, TESTED, FIRST_GIVEN = range(5)

_FEWEST_SLOTS = 2**10
_FREE = 0


class Memo(NamedTuple):
    """A hash table, at most half full. A key is 64 random bits, too many for two terms to share.

    Attributes:
        values: Shape (slots, 2): an information and its complexity, or a divergence and 0.
    """

    keys: Keys
    values: Floats


class Requests(NamedTuple):
    """The first `made[0]` are made. The next row is the draft that `look_up` reads.

    Attributes:
        nodes: Shape (requests, `FIRST_GIVEN` + most given nodes), padded with `NO_NODE`.
    """

    nodes: NDArray[np.int32]
    keys: Keys
    made: Indices


def new_memo(slots: int = _FEWEST_SLOTS) -> Memo:
    return Memo(np.zeros(slots, np.uint64), np.empty((slots, 2)))


def new_requests(most: int, most_given: int) -> Requests:
    nodes = np.empty((most + 1, FIRST_GIVEN + most_given), np.int32)
    return Requests(nodes, np.empty(most, np.uint64), np.zeros(1, np.int64))


def remember(memo: Memo, count: int, keys: Keys, values: Floats) -> Memo:
    """Add new terms, which make `count` in all. The table is replaced if it has no room."""
    if 2 * count > len(memo.keys):
        old, memo = memo, new_memo(1 << (2 * count).bit_length())
        _store(memo, *old)
    _store(memo, keys, values)
    return memo


@borrowing_entry
def _store(memo: Memo, keys: Keys, values: Floats) -> None:
    for index in range(len(keys)):
        if keys[index] != _FREE:
            slot = _slot(memo.keys, keys[index])
            memo.keys[slot] = keys[index]
            memo.values[slot, 0], memo.values[slot, 1] = values[index, 0], values[index, 1]


@borrowing
def look_up(memo: Memo, requests: Requests) -> tuple[float, float]:
    """The values of the draft. If they are not known, it becomes a request and they are NaN."""
    count = requests.made[0]
    draft, key = requests.nodes[count], np.uint64(0)
    for column in range(len(draft)):
        if draft[column] != NO_NODE:
            # A sum, so that the order of the ends, or of the given nodes, does not matter.
            role = SECOND_END if column < SECOND_END else column
            key += _scrambled(8 * draft[column] + (role if role < FIRST_GIVEN else FIRST_GIVEN))
    slot = _slot(memo.keys, key)
    if memo.keys[slot] != _FREE:
        return memo.values[slot, 0], memo.values[slot, 1]
    requests.keys[count] = key
    requests.made[0] += 1
    return np.nan, np.nan


@inlined
def _scrambled(number: int) -> np.uint64:
    """SplitMix64."""
    bits = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@borrowing
def _slot(keys: Keys, key: np.uint64) -> int:
    """Where a key is, or would go."""
    slot = np.int64(key) & (len(keys) - 1)
    while keys[slot] != key and keys[slot] != _FREE:
        slot = (slot + 1) & (len(keys) - 1)
    return slot  # type: ignore[return-value]

"""The scores of the bases that a chain has been at, for models that take long to score one.

A chain spends most of its steps at a few likely sets of parents.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.averaging.chain import SIZE, Chain
from causalwire_server.engines.compiled import inlined
from causalwire_server.engines.problem import Floats

_MOST_SLOTS, _MOST_SCORES = 2**13, 2**19
_ODD, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)


class Memo(NamedTuple):
    """A base is known by a 64-bit digest, which also picks its slot. The latest one stays there.

    Attributes:
        scores: Shape (slots, 2, features): the chain's `log_odds` and `effect`.
    """

    digests: NDArray[np.uint64]
    scores: Floats

    @classmethod
    def empty(cls, feature_count: int) -> Self:
        slots = min(max(_MOST_SCORES // feature_count, 16), _MOST_SLOTS)
        return cls(np.zeros(slots, np.uint64), np.empty((slots, 2, feature_count)))


@inlined
def recall(memo: Memo, chain: Chain) -> bool:
    """Give the chain the scores of its base, if they are known."""
    digest = _digest(chain)
    slot = digest % np.uint64(len(memo.digests))
    is_known: bool = memo.digests[slot] == digest
    for feature in range(len(chain.odds) if is_known else 0):
        chain.log_odds[feature] = memo.scores[slot, 0, feature]
        chain.effect[feature] = memo.scores[slot, 1, feature]
    return is_known


@inlined
def memorise(memo: Memo, chain: Chain) -> None:
    digest = _digest(chain)
    slot = digest % np.uint64(len(memo.digests))
    memo.digests[slot] = digest
    for feature in range(len(chain.odds)):
        memo.scores[slot, 0, feature] = chain.log_odds[feature]
        memo.scores[slot, 1, feature] = chain.effect[feature]


@inlined
def _digest(chain: Chain) -> np.uint64:
    """A sum, so that the order of the base does not matter."""
    digest = _ODD
    for position in range(chain.counters[SIZE]):
        mixed = np.uint64(chain.base[position] + 1) * _ODD
        mixed = (mixed ^ (mixed >> _SHIFT)) * _ODD
        digest += mixed ^ (mixed >> _SHIFT)
    return digest

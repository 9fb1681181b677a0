"""Orient edges from the unshielded triples X-Z-Y, most convincing triple first.

Each triple holds its own opinion of its four ends, as the log odds of an arrowhead. Probabilities
would saturate. Negative three-point information speaks for a collider at Z, positive against.
"""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from causalwire_server.engines.problem import Flags, Floats, Indices

# A triple's ends: at X, at Z on the edge from X, at Z on the edge from Y, and at Y.
_INNER_ENDS = (1, 2)
_OPPOSITE = (1, 0, 3, 2)
# For each end, the columns of the triple that hold the edge's other node and the end's own.
_FROM, _AT = [1, 0, 2, 1], [0, 1, 1, 2]


@dataclass(frozen=True)
class Orientation:
    """The outcome.

    Attributes:
        heads: Shape (nodes, nodes): the log odds of a head at the second node.
        opinions: Shape (triples, 4): each triple's own, for its ends.
        conflicts: The triples whose three-point information disagrees with `heads`.
    """

    heads: Floats
    opinions: Floats
    conflicts: Flags


def unshielded_triples(adjacent: Flags) -> Indices:
    """Shape (triples, 3): X, Z and Y, where X < Y are both adjacent to Z but not to each other."""
    found = [np.zeros((0, 3), np.int64)]
    for middle, row in enumerate(adjacent):
        neighbours = np.flatnonzero(row)
        x, y = np.nonzero(np.triu(~adjacent[neighbours][:, neighbours], 1))
        found.append(np.column_stack([neighbours[x], np.full(len(x), middle), neighbours[y]]))
    return np.concatenate(found)


def orient(
    triples: Indices,
    three_point: Floats,
    fixed: Floats,
    *,
    latent: bool,
    propagate: bool,
    copies: Indices | None = None,
) -> Orientation:
    """`fixed` holds prior log odds, infinite or 0. Ends with equal `copies` share a value."""
    ends = triples[:, _FROM], triples[:, _AT]
    negotiation = _Negotiation(
        ends[0] * len(fixed) + ends[1], three_point, fixed[ends], latent, propagate
    )
    opinions = np.array(negotiation.run()).reshape(-1, 4)

    keys = np.arange(fixed.size).reshape(fixed.shape)
    if copies is not None:
        keys = np.where(copies >= 0, fixed.size + copies, keys)
    highest, lowest = np.zeros((2, keys.max() + 1))
    np.maximum.at(highest, keys[ends], opinions)
    np.minimum.at(lowest, keys[ends], opinions)
    heads = np.where(fixed != 0, fixed, np.where(highest > -lowest, highest, lowest)[keys])
    is_collider = (heads[ends][:, _INNER_ENDS] > 0).all(axis=1)
    return Orientation(heads, opinions, (three_point != 0) & (is_collider != (three_point < 0)))


class _Negotiation:
    """Accepts one triple at a time, and imposes its inner ends on those that are still waiting."""

    def __init__(
        self, end_ids: Indices, three_point: Floats, priors: Floats, latent: bool, propagate: bool
    ) -> None:
        self._latent, self._propagate = latent, propagate
        self._end_ids: list[list[int]] = end_ids.tolist()
        self._three_point: list[float] = three_point.tolist()
        self._opinions: list[list[float]] = priors.tolist()
        self._fixed: list[list[bool]] = (priors != 0).tolist()
        self._priorities = [0.0] * len(priors)
        self._waiting = [True] * len(priors)
        self._queue: list[tuple[float, int]] = []
        self._holders: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for triple, ids in enumerate(self._end_ids):
            for end, end_id in enumerate(ids):
                self._holders[end_id].append((triple, end))

    def run(self) -> list[list[float]]:
        for triple, information in enumerate(self._three_point):
            if information < 0:
                log_odds = -information - math.log(2) + math.log1p(math.exp(information))
                for end in _INNER_ENDS:
                    if not self._fixed[triple][end]:
                        self._believe(triple, end, log_odds)
            self._infer_from_a_head(triple)
        while self._queue:
            priority, triple = heapq.heappop(self._queue)
            if self._waiting[triple] and -priority == self._priorities[triple]:
                self._accept(triple)
        return self._opinions

    def _is_coupled(self, log_odds: float) -> bool:
        """Whether a mark at one end implies the opposite mark at the other."""
        return not self._latent if log_odds > 0 else self._propagate

    def _believe(self, triple: int, end: int, log_odds: float) -> None:
        opinions, outer = self._opinions[triple], _OPPOSITE[end]
        opinions[end], self._priorities[triple] = log_odds, abs(log_odds)
        is_open = not self._fixed[triple][outer] and abs(log_odds) > abs(opinions[outer])
        if is_open and self._is_coupled(log_odds):
            opinions[outer] = -log_odds
        if log_odds:
            heapq.heappush(self._queue, (-abs(log_odds), triple))

    def _infer_from_a_head(self, triple: int) -> None:
        opinions, fixed, information = (
            self._opinions[triple],
            self._fixed[triple],
            self._three_point[triple],
        )
        for head, other in (_INNER_ENDS, _INNER_ENDS[::-1]):
            if information and fixed[head] and opinions[head] > 0 and not fixed[other]:
                # The log odds of the product of the two probabilities.
                low, high = sorted((opinions[head], abs(information)))
                both = low - math.log1p(math.exp(low - high) + math.exp(-high))
                if both > abs(opinions[other]):
                    self._believe(triple, other, math.copysign(both, -information))

    def _accept(self, triple: int) -> None:
        self._waiting[triple] = False
        opinions, fixed = self._opinions[triple], self._fixed[triple]
        tails = [end for end in _INNER_ENDS if opinions[end] < 0]
        if self._three_point[triple] <= 0 and tails:
            # There are no half colliders.
            other = sum(_INNER_ENDS) - tails[0]
            for end in (other, _OPPOSITE[other]):
                opinions[end] = opinions[end] if fixed[end] else 0
            return
        receivers = [
            receiver
            for end in _INNER_ENDS
            if not fixed[end]
            for receiver in self._impose(triple, end)
        ]
        for receiver in receivers:
            self._infer_from_a_head(receiver)

    def _impose(self, triple: int, end: int) -> list[int]:
        mark, opposite_mark = self._opinions[triple][end], self._opinions[triple][_OPPOSITE[end]]
        holders = [
            pair for pair in self._holders[self._end_ids[triple][end]] if self._waiting[pair[0]]
        ]
        for receiver, place in holders:
            opinions, fixed, opposite = (
                self._opinions[receiver],
                self._fixed[receiver],
                _OPPOSITE[place],
            )
            opinions[place], fixed[place] = mark, True
            if fixed[opposite]:
                continue
            if self._is_coupled(mark):
                opinions[opposite], fixed[opposite] = opposite_mark, True
            elif opposite not in _INNER_ENDS:
                opinions[opposite] = 0
        return [receiver for receiver, _ in holders]

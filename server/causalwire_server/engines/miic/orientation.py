"""Orient edges from the unshielded triples X-Z-Y, the most convincing triple first.

Every belief is the log odds of an arrowhead at one end of an edge: probabilities would saturate,
and lose the order of the triples. Directed cycles are not prevented.
"""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from causalwire_server.engines.problem import Flags, Floats, Indices

# A triple has four ends: at X, at Z from X, at Z from Y, and at Y. The two at Z are inner ends.
_END_COUNT = 4
_INNER = (1, 2)
# For each end, the triple's column with the far node of its edge, and with its own node.
_FAR_NODE, _OWN_NODE = [1, 0, 2, 1], [0, 1, 1, 2]


@dataclass(frozen=True)
class Orientation:
    """The log odds of the arrowheads.

    Attributes:
        heads: Shape (nodes, nodes). `heads[a, b]` is for the end at b of the edge a-b.
        conflicts: The triples whose three-point information disagrees with `heads`.
        opinions: Shape (triples, 4). Each triple's own view of its ends: at X, at Z from X, at Z
            from Y, and at Y.
    """

    heads: Floats
    conflicts: Flags
    opinions: Floats


def unshielded_triples(adjacent: Flags) -> Indices:
    """Shape (triples, 3): X, Z, Y, where X < Y are adjacent to Z but not to each other.

    They are sorted by Z, then X, then Y.
    """
    middles, neighbours = np.nonzero(adjacent)
    # Pair each entry of a node's list of neighbours with all the later ones.
    entries = np.arange(len(middles))
    later_counts = np.searchsorted(middles, middles, side="right") - entries - 1
    first = np.repeat(entries, later_counts)
    second = first + 1 + np.arange(len(first)) - np.searchsorted(first, first)
    triples = np.column_stack([neighbours[first], middles[first], neighbours[second]])
    unshielded: Indices = triples[~adjacent[triples[:, 0], triples[:, 2]]]
    return unshielded


def orient(
    triples: Indices,
    three_point: Floats,
    fixed: Floats,
    *,
    latent: bool,
    propagate: bool,
    copies: Indices | None = None,
) -> Orientation:
    """Weigh the triples' evidence on each end.

    Args:
        triples: Shape (triples, 3): X, Z, Y. Of equally convincing ones, the earlier goes first.
        three_point: Each triple's information. Negative speaks for a collider, positive against.
        fixed: Shape (nodes, nodes), as `heads`. Infinite for a prior, and 0 for none.
        latent: Whether an edge may have two heads. Otherwise a head implies a tail opposite.
        propagate: Whether a tail implies a head opposite.
        copies: Shape (nodes, nodes). Ends with the same id share their most decisive value, but
            keep their own priors. -1 is no id.
    """
    ends = triples[:, _FAR_NODE].astype(np.int64) * len(fixed) + triples[:, _OWN_NODE]
    priors = fixed.ravel()
    opinions = _Deliberation(ends, three_point, priors[ends], latent, propagate).opinions()

    heads = np.where(priors != 0, priors, _most_decisive(ends, opinions, fixed.size))
    if copies is not None:
        copied = np.flatnonzero(copies >= 0)
        ids, groups = np.unique(copies.ravel()[copied], return_inverse=True)
        shared = _most_decisive(groups, heads[copied], len(ids))[groups]
        heads[copied] = np.where(priors[copied] != 0, priors[copied], shared)

    is_collider = (heads[ends[:, _INNER]] > 0).all(axis=1)
    conflicts = np.where(is_collider, three_point > 0, three_point < 0)
    return Orientation(heads.reshape(fixed.shape), conflicts, opinions)


def _most_decisive(groups: Indices, log_odds: Floats, group_count: int) -> Floats:
    """Each group's value farthest from 0. In a draw the tail wins, since it claims less."""
    highest, lowest = np.zeros((2, group_count))
    np.maximum.at(highest, groups.ravel(), log_odds.ravel())
    np.minimum.at(lowest, groups.ravel(), log_odds.ravel())
    return np.where(highest > -lowest, highest, lowest)


def _collider_log_odds(three_point: float) -> float:
    """The log odds of p = (1 + e^J) / (1 + 3 e^J), for J < 0."""
    return math.log1p(math.expm1(three_point) / 2) - three_point


def _log_odds_of_both(first: float, second: float) -> float:
    """The log odds of the product of two probabilities. One of them may be certain."""
    low, high = min(first, second), max(first, second)
    return low - math.log1p(math.exp(low - high) + math.exp(-high))


class _Deliberation:
    """Accepts one triple at a time, and imposes its inner ends on those that still wait.

    Opinions lie in one flat list, at slot 4 * triple + end. So `slot ^ 1` is the opposite end of
    the same edge, and for an inner end `slot ^ 3` is the other inner end.
    """

    def __init__(
        self, ends: Indices, three_point: Floats, priors: Floats, latent: bool, propagate: bool
    ) -> None:
        self._latent, self._propagate = latent, propagate
        self._three_point: list[float] = three_point.tolist()
        self._ends: list[int] = ends.ravel().tolist()
        self._log_odds: list[float] = priors.ravel().tolist()
        self._is_fixed: list[bool] = (priors != 0).ravel().tolist()
        self._is_waiting = [True] * len(ends)
        self._priorities = [0.0] * len(ends)
        self._queue: list[tuple[float, int]] = []
        self._slots_by_end: dict[int, list[int]] = defaultdict(list)
        for slot, end in enumerate(self._ends):
            self._slots_by_end[end].append(slot)

    def opinions(self) -> Floats:
        """Shape (triples, 4), once no convincing triple is left."""
        for triple, three_point in enumerate(self._three_point):
            if three_point < 0:
                for slot in _inner_slots(triple):
                    if not self._is_fixed[slot]:
                        self._suppose(slot, _collider_log_odds(three_point))
            self._infer_from_head(triple)
        while self._queue:
            # Priorities only rise, so a triple's outdated entries come after its acceptance.
            _, triple = heapq.heappop(self._queue)
            if self._is_waiting[triple]:
                self._accept(triple)
        return np.array(self._log_odds, np.float64).reshape(-1, _END_COUNT)

    def _implies_opposite(self, log_odds: float) -> bool:
        return not self._latent if log_odds > 0 else self._propagate

    def _suppose(self, inner: int, log_odds: float) -> None:
        """Hold a tentative opinion of an inner end, and queue the triple by its strength."""
        triple, outer, strength = inner // _END_COUNT, inner ^ 1, abs(log_odds)
        self._log_odds[inner] = log_odds
        may_change = not self._is_fixed[outer] and strength > abs(self._log_odds[outer])
        if may_change and self._implies_opposite(log_odds):
            self._log_odds[outer] = -log_odds
        if strength > self._priorities[triple]:
            self._priorities[triple] = strength
            heapq.heappush(self._queue, (-strength, triple))

    def _infer_from_head(self, triple: int) -> None:
        """Given one head at Z, the other inner end is a head in a collider, and else a tail."""
        three_point = self._three_point[triple]
        head, other = _inner_slots(triple)
        if not three_point or self._is_fixed[head] == self._is_fixed[other]:
            return
        if self._is_fixed[other]:
            head, other = other, head
        if self._log_odds[head] > 0:
            strength = _log_odds_of_both(self._log_odds[head], abs(three_point))
            if strength > abs(self._log_odds[other]):
                self._suppose(other, math.copysign(strength, -three_point))

    def _accept(self, triple: int) -> None:
        self._is_waiting[triple] = False
        inner_slots = _inner_slots(triple)
        tails = [slot for slot in inner_slots if self._log_odds[slot] < 0]
        if tails and self._three_point[triple] <= 0:
            # There are no half colliders.
            other = tails[0] ^ 3
            for slot in (other, other ^ 1):
                if not self._is_fixed[slot]:
                    self._log_odds[slot] = 0.0
            return
        receivers = []
        for slot in inner_slots:
            if not self._is_fixed[slot]:
                receivers += self._impose(slot)
        for receiver in receivers:
            self._infer_from_head(receiver)

    def _impose(self, inner: int) -> list[int]:
        """Fix an end in every waiting triple that has it, and return those triples."""
        log_odds, is_fixed = self._log_odds, self._is_fixed
        is_coupled = self._implies_opposite(log_odds[inner])
        receivers = []
        for slot in self._slots_by_end[self._ends[inner]]:
            receiver, opposite = slot // _END_COUNT, slot ^ 1
            if not self._is_waiting[receiver]:
                continue
            receivers.append(receiver)
            log_odds[slot], is_fixed[slot] = log_odds[inner], True
            if is_fixed[opposite]:
                continue
            if is_coupled:
                log_odds[opposite], is_fixed[opposite] = log_odds[inner ^ 1], True
            elif opposite % _END_COUNT not in _INNER:
                # It was only implied by the opinion that has just been overruled.
                log_odds[opposite] = 0.0
        return receivers


def _inner_slots(triple: int) -> tuple[int, int]:
    return _END_COUNT * triple + 1, _END_COUNT * triple + 2

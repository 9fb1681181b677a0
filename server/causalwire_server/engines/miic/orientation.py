"""Orient edges from the unshielded triples X-Z-Y, the most convincing triple first.

Every belief is the log odds of an arrowhead at one end of an edge: probabilities would saturate,
and lose the order of the triples. Directed cycles are not prevented.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalwire_server.engines.compiled import borrowing, inlined
from causalwire_server.engines.miic.compiling import borrowing_entry
from causalwire_server.engines.miic.tournament import Tournament, play_all, set_priority
from causalwire_server.engines.problem import Flags, Floats, Indices

# A triple has four ends: at X, at Z from X, at Z from Y, and at Y. The two at Z are inner ends.
_END_COUNT = 4
_INNER = (1, 2)
# For each end, the triple's column with the far node of its edge, and with its own node.
_FAR_NODE, _OWN_NODE = [1, 0, 2, 1], [0, 1, 1, 2]
_NO_SLOT = -1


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
    ends = triples.take(_FAR_NODE, 1).astype(np.int64) * len(fixed) + triples.take(_OWN_NODE, 1)
    priors = fixed.ravel()
    opinions, priorities = priors[ends], np.zeros(len(triples))
    state = _Deliberation(
        np.array(three_point, np.float64),
        ends.ravel(),
        np.full(fixed.size, _NO_SLOT),
        np.empty(ends.size, np.int64),
        opinions.ravel(),
        (opinions != 0).ravel(),
        np.ones(len(triples), bool),
        Tournament(np.empty(2 * len(triples), np.int64), priorities, priorities, 0.0),
        latent,
        propagate,
    )
    if len(triples):
        _deliberate(state)
    del state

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


@inlined
def _collider_log_odds(three_point: float) -> float:
    """The log odds of p = (1 + e^J) / (1 + 3 e^J), for J < 0."""
    return math.log1p(math.expm1(three_point) / 2) - three_point


@inlined
def _log_odds_of_both(first: float, second: float) -> float:
    """The log odds of the product of two probabilities. One of them may be certain."""
    low, high = (first, second) if first < second else (second, first)
    return low - math.log1p(math.exp(low - high) + math.exp(-high))


class _Deliberation(NamedTuple):
    """Opinions lie in one flat array, at slot 4 * triple + end.

    So `slot ^ 1` is the opposite end of the same edge, and for an inner end `slot ^ 3` is the other
    inner end.

    Attributes:
        ends: Each slot's, as a flat index into `Orientation.heads`.
        first_slot, next_slot: By end and by slot: a list of the slots that share each end.
        queue: The waiting triples, by the strength of their strongest opinion so far.
    """

    three_point: Floats
    ends: Indices
    first_slot: Indices
    next_slot: Indices
    log_odds: Floats
    is_fixed: Flags
    is_waiting: Flags
    queue: Tournament
    latent: bool
    propagate: bool


@borrowing_entry
def _deliberate(state: _Deliberation) -> None:
    """Accept one triple at a time, until no convincing one is left."""
    for slot in range(len(state.ends) - 1, -1, -1):
        state.next_slot[slot] = state.first_slot[state.ends[slot]]
        state.first_slot[state.ends[slot]] = slot
    queue = state.queue
    play_all(queue)
    for triple in range(len(state.three_point)):
        if state.three_point[triple] < 0:
            for slot in _inner_slots(triple):
                if not state.is_fixed[slot]:
                    _suppose(state, slot, _collider_log_odds(state.three_point[triple]))
        _infer_from_head(state, triple)
    while queue.priorities[queue.winners[1]] > 0:
        _accept(state, queue.winners[1])


@inlined
def _implies_opposite(state: _Deliberation, log_odds: float) -> bool:
    return not state.latent if log_odds > 0 else state.propagate


@borrowing
def _suppose(state: _Deliberation, inner: int, log_odds: float) -> None:
    """Hold a tentative opinion of an inner end, and queue the triple by its strength."""
    triple, outer, strength = inner // _END_COUNT, inner ^ 1, abs(log_odds)
    state.log_odds[inner] = log_odds
    may_change = not state.is_fixed[outer] and strength > abs(state.log_odds[outer])
    if may_change and _implies_opposite(state, log_odds):
        state.log_odds[outer] = -log_odds
    if strength > state.queue.priorities[triple]:
        set_priority(state.queue, triple, strength)


@borrowing
def _infer_from_head(state: _Deliberation, triple: int) -> None:
    """Given one head at Z, the other inner end is a head in a collider, and else a tail."""
    three_point = state.three_point[triple]
    head, other = _inner_slots(triple)
    if not three_point or state.is_fixed[head] == state.is_fixed[other]:
        return
    if state.is_fixed[other]:
        head, other = other, head
    if state.log_odds[head] > 0:
        strength = _log_odds_of_both(state.log_odds[head], abs(three_point))
        if strength > abs(state.log_odds[other]):
            _suppose(state, other, math.copysign(strength, -three_point))


@inlined
def _accept(state: _Deliberation, triple: int) -> None:
    """Impose a triple's inner ends on those that still wait, and draw their conclusions."""
    log_odds, is_fixed = state.log_odds, state.is_fixed
    state.is_waiting[triple] = False
    set_priority(state.queue, triple, 0.0)
    for inner in _inner_slots(triple):
        if log_odds[inner] < 0 and state.three_point[triple] <= 0:
            # There are no half colliders.
            for slot in (inner ^ 3, inner ^ 2):
                if not is_fixed[slot]:
                    log_odds[slot] = 0.0
            return
    for are_imposed in (False, True):
        for inner in _inner_slots(triple):
            slot = _NO_SLOT if is_fixed[inner] else state.first_slot[state.ends[inner]]
            while slot != _NO_SLOT:
                if state.is_waiting[slot // _END_COUNT]:
                    if are_imposed:
                        _infer_from_head(state, slot // _END_COUNT)
                    else:
                        _impose(state, inner, slot)
                slot = state.next_slot[slot]


@inlined
def _impose(state: _Deliberation, inner: int, slot: int) -> None:
    """Fix a waiting triple's slot to the accepted opinion of the same end."""
    log_odds, is_fixed, opposite = state.log_odds, state.is_fixed, slot ^ 1
    log_odds[slot], is_fixed[slot] = log_odds[inner], True
    if is_fixed[opposite]:
        return
    if _implies_opposite(state, log_odds[inner]):
        log_odds[opposite], is_fixed[opposite] = log_odds[inner ^ 1], True
    elif slot % _END_COUNT in _INNER:
        # It was only implied by the opinion that has just been overruled.
        log_odds[opposite] = 0.0


@inlined
def _inner_slots(triple: int) -> tuple[int, int]:
    return _END_COUNT * triple + 1, _END_COUNT * triple + 2

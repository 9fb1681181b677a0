"""A walk over sets of features that yields each feature's posterior probability.

A feature is one way for a source to act, such as at one lag; a source's features form a group. At
each step a model scores the addition of every feature to the present set, the *base*. The walk
then adds one feature or none, and drops one or none, as a two-block Gibbs sampler. So a step can
swap a parent for its near twin, which flipping one indicator at a time almost never does, and it
costs time in proportion to the number of features.

The tallies use the scores of all features at every base, not just the sampled ones, so a few
hundred steps rank thousands of candidates. Where there are few sets, the walk visits each once
instead, and the same tallies are exact.

A model's compiled loop is:

    kept = 0
    while kept != FINISHED and not stop[0]:
        # Update for chain.base[kept : chain.counters[SIZE]]; the features before are unchanged.
        # Fill chain.log_odds with each feature's log Bayes factor, and chain.effect.
        kept = advance(chain)
"""

from typing import NamedTuple

import numpy as np

from causalwire_server.engines.compiled import compiled, inlined
from causalwire_server.engines.elementary import exp
from causalwire_server.engines.problem import Floats, Indices

FINISHED = -1
_CLEAR = 2.0
# Positions in `Chain.counters`.
SIZE, STEP, UNTALLIED_STEPS = 0, 1, 2
# Rows of `Chain.tallies`.
PRESENT, EFFECT, ADDED_LOG_ODDS, ADDED_COUNT = 0, 1, 2, 3
# Rows of `Chain.group_tallies`.
ABSENT, RECOUNTED = 0, 1


class Chain(NamedTuple):
    """The state of a walk, as compiled code takes it.

    Attributes:
        log_prior: Each feature's log prior odds as the first of its group; -inf for never.
        repeat_bonus: By group, what that gains once the group is in the base; -inf for never.
        group_of: Each feature's group.
        group_starts: Each group's first feature, and then the number of features.
        base: The present set, of at most this array's length.
        log_odds: In: the model's log Bayes factor for adding each feature, which must be finite.
        effect: In: each feature's signed effect if it were added.
        uniforms: Shape (steps, 2): the random draws. Empty to visit every set.
        path: When visiting every set, shape (base length + 1, features + 1): the log posterior
            of each addition to each prefix of the base; then the largest so far, in row 0.
        odds: Scratch.
        tallies: Shape (4, features).
        group_tallies: Shape (2, groups).
        counters: See `SIZE`.
    """

    log_prior: Floats
    repeat_bonus: Floats
    group_of: Indices
    group_starts: Indices
    base: Indices
    log_odds: Floats
    effect: Floats
    uniforms: Floats
    path: Floats
    odds: Floats
    tallies: Floats
    group_tallies: Floats
    counters: Indices


@compiled
def advance(chain: Chain) -> int:
    """Tally the present base and move on. Returns how many of its leading features remain."""
    size, log_odds, odds = chain.counters[SIZE], chain.log_odds, chain.odds
    _apply_prior(chain, size)
    peak = _largest(log_odds)
    total = 0.0
    for feature in range(len(odds)):
        odds[feature] = exp(log_odds[feature] - peak)
        total += odds[feature]
    staying = np.exp(-peak)

    exhaustive = len(chain.uniforms) == 0
    if exhaustive:
        weight = _weight_among_all(chain, size, peak)
    else:
        # A set of n features is the base itself, or yields one of n others, with equal chances.
        weight = 1 / (staying / (size + 1) + total / (size + 2))
    if chain.counters[STEP] >= chain.counters[UNTALLIED_STEPS]:
        _tally(chain, size, weight, weight * staying)
    chain.counters[STEP] += 1
    if exhaustive:
        return _next_in_order(chain, size)
    return _next_at_random(chain, size, weight / (size + 2))


@inlined
def _apply_prior(chain: Chain, size: int) -> None:
    log_odds, log_prior, base = chain.log_odds, chain.log_prior, chain.base
    full = -np.inf if size == len(base) else 0.0
    for feature in range(len(log_odds)):
        log_odds[feature] += log_prior[feature] + full
    for position in range(size):
        group = chain.group_of[base[position]]
        if _members_before(chain, group, position) == 0:
            for feature in range(chain.group_starts[group], chain.group_starts[group + 1]):
                log_odds[feature] += chain.repeat_bonus[group]
        log_odds[base[position]] = -np.inf


@inlined
def _members_before(chain: Chain, group: int, position: int) -> int:
    count = 0
    for earlier in range(position):
        count += chain.group_of[chain.base[earlier]] == group
    return count


@inlined
def _largest(log_odds: Floats) -> float:
    """The largest, or 0. Positive doubles order as their bits do, and integer maxima vectorise."""
    bits, largest = log_odds.view(np.int64), 0
    for feature in range(len(bits)):
        largest = max(largest, bits[feature])
    return np.int64(largest).view(np.float64)


@inlined
def _tally(chain: Chain, size: int, weight: float, absent_weight: float) -> None:
    """Count every set that is the base plus one feature, and the base for the groups it lacks."""
    odds, effect = chain.odds, chain.effect
    present, effects = chain.tallies[PRESENT], chain.tallies[EFFECT]
    for feature in range(len(odds)):
        present[feature] += weight * odds[feature]
        effects[feature] += weight * odds[feature] * effect[feature]

    # Restored afterwards, since subtracting would lose the tiny tally of a certain parent.
    absent, saved = chain.group_tallies[ABSENT], chain.effect
    for position in range(size):
        saved[position] = absent[chain.group_of[chain.base[position]]]
    for group in range(len(absent)):
        absent[group] += absent_weight
    for position in range(size):
        group = chain.group_of[chain.base[position]]
        absent[group] = saved[position]
        # A set with n of a group's features is reached from n bases, but counts once for it.
        members = _members_before(chain, group, size)
        for feature in range(chain.group_starts[group], chain.group_starts[group + 1]):
            chain.group_tallies[RECOUNTED, group] += weight * odds[feature] / (members + 1)


@inlined
def _next_at_random(chain: Chain, size: int, chance_per_odds: float) -> int:
    step, base, odds = chain.counters[STEP] - 1, chain.base, chain.odds
    kept, remaining, growing = size, chain.uniforms[step, 0] / chance_per_odds, False
    for feature in range(len(odds)):
        remaining -= odds[feature]
        if remaining < 0:
            _add(chain, size, feature)
            size += 1
            # Left to chance, reaching n parents takes about n^2 / 2 steps. So before the tallies
            # begin, a step that finds a clear parent drops none. Growing on any feature at all
            # would lead wide data into a perfect fit that the chain cannot leave.
            growing = step < chain.counters[UNTALLIED_STEPS] and chain.log_odds[feature] > _CLEAR
            break
    dropped = size if growing else int(chain.uniforms[step, 1] * (size + 1))
    if dropped < size:
        size -= 1
        for position in range(dropped, size):
            base[position] = base[position + 1]
    chain.counters[SIZE] = size
    return min(kept, dropped) if step + 1 < len(chain.uniforms) else FINISHED


@inlined
def _add(chain: Chain, size: int, feature: int) -> None:
    chain.base[size] = feature
    chain.tallies[ADDED_LOG_ODDS, feature] += chain.log_odds[feature]
    chain.tallies[ADDED_COUNT, feature] += 1


@inlined
def _weight_among_all(chain: Chain, size: int, peak: float) -> float:
    """The base's posterior times e^peak, relative to the best set so far."""
    path, last = chain.path, len(chain.odds)
    log_posterior = path[size - 1, chain.base[size - 1]] if size else 0.0
    for feature in range(last):
        path[size, feature] = log_posterior + chain.log_odds[feature]
    rescale = np.exp(min(0.0, path[0, last] - log_posterior - peak))
    if rescale < 1:
        path[0, last] = log_posterior + peak
        for row in range(2):
            for feature in range(last):
                chain.tallies[row, feature] *= rescale
            for group in range(len(chain.repeat_bonus)):
                chain.group_tallies[row, group] *= rescale
    return np.exp(log_posterior + peak - path[0, last])  # type: ignore[no-any-return]


@inlined
def _next_in_order(chain: Chain, size: int) -> int:
    """Depth first, with each set's features ascending."""
    first = chain.base[size - 1] + 1 if size else 0
    for depth in range(size, -1, -1):
        for feature in range(first, len(chain.odds)):
            if chain.path[depth, feature] > -np.inf:
                before = chain.path[depth - 1, chain.base[depth - 1]] if depth else 0.0
                chain.log_odds[feature] = chain.path[depth, feature] - before
                _add(chain, depth, feature)
                chain.counters[SIZE] = depth + 1
                return depth
        first = chain.base[depth - 1] + 1 if depth else 0
    return FINISHED

"""The posterior over one target's parents: exact, or sampled until two chains agree."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from causalwire_server.engines.averaging import chain as walk
from causalwire_server.engines.averaging.chain import Chain
from causalwire_server.engines.problem import Floats, Indices

# Two chains have converged when they differ by no more than this on any group's probability.
AGREEMENT = 0.1
_TINY = 1e-290


class Effort(NamedTuple):
    """How much work a target may take.

    Attributes:
        steps: The length of a chain. Where there are at most `exact_sets` sets, all are visited.
        most_steps: Two chains run, and double in length up to this until they agree. At 0, one
            chain runs unchecked.
    """

    steps: int
    most_steps: int
    exact_sets: int


@dataclass(frozen=True)
class Candidates:
    """The features that a target may have, in contiguous groups, and their prior.

    Attributes:
        group_sizes: The number of features in each group.
        log_odds: The prior log odds that a group has any feature in the set; -inf for never.
        shares: Each feature's share of its group's prior, summing to 1 within a group.
        repeat_odds: Times a feature's share, its prior odds once its group is in the set. At 0, a
            set has at most one feature of each group.
        most_features: The largest set.
    """

    group_sizes: Indices
    log_odds: Floats
    shares: Floats
    repeat_odds: float
    most_features: int


@dataclass(frozen=True)
class Posterior:
    """What is known of one target's parents.

    Attributes:
        log_odds: By group, that any of its features is in the set. Always finite.
        probability: By feature, that it is in the set.
        effect: By feature, its mean effect where it is in the set.
        disagreement: The largest difference between two chains; None where there was no sampling.
    """

    log_odds: Floats
    probability: Floats
    effect: Floats
    disagreement: float | None


def average(
    run: Callable[[Chain], object], candidates: Candidates, effort: Effort, rng: np.random.Generator
) -> Posterior:
    """Average over sets of features. `run` is a model's loop, as `chain` describes it."""
    first = _new_chain(candidates)
    possible = int(np.isfinite(first.log_prior).sum())
    set_counts = accumulate(math.comb(possible, size) for size in range(len(first.base) + 1))
    if all(count <= effort.exact_sets for count in set_counts):
        run(first._replace(path=np.zeros((len(first.base) + 1, len(first.odds) + 1))))
        return _posterior([first], None)

    chains = [first, _new_chain(candidates)] if effort.most_steps else [first]
    done, steps = 0, effort.steps
    while True:
        for chain in chains:
            chain.counters[walk.STEP] = 0
            chain.counters[walk.UNTALLIED_STEPS] = 0 if done else min(steps // 4, 200)
            run(chain._replace(uniforms=rng.random((steps, 2))))
        done += steps
        if len(chains) == 1:
            return _posterior(chains, 0.0)
        one, other = (expit(_posterior([chain], 0.0).log_odds) for chain in chains)
        disagreement = float(np.abs(one - other).max())
        if disagreement <= AGREEMENT or 2 * done > effort.most_steps:
            return _posterior(chains, disagreement)
        steps = done


def _new_chain(candidates: Candidates) -> Chain:
    sizes, repeat = candidates.group_sizes, candidates.repeat_odds
    starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    count = int(starts[-1])
    group_of = np.arange(len(sizes)).repeat(sizes)
    log_odds, bonus = candidates.log_odds.astype(float), np.full(len(sizes), -np.inf)
    if repeat and count > len(sizes):
        # Spread each group's odds over all the non-empty sets of its features.
        spread = np.add.reduceat(np.log1p(repeat * candidates.shares), starts[:-1])
        log_odds -= np.log(np.expm1(spread) / repeat)
        bonus = np.where(np.isfinite(log_odds), np.log(repeat) - log_odds, 0)
    with np.errstate(divide="ignore"):
        log_prior = log_odds[group_of] + np.log(candidates.shares)
    return Chain(
        log_prior=log_prior,
        repeat_bonus=bonus,
        group_of=group_of,
        group_starts=starts,
        base=np.zeros(min(candidates.most_features, count), np.int64),
        log_odds=np.zeros(count),
        effect=np.zeros(count),
        uniforms=np.zeros((0, 2)),
        path=np.zeros((0, 0)),
        odds=np.zeros(count),
        tallies=np.zeros((4, count)),
        group_tallies=np.zeros((2, len(sizes))),
        counters=np.zeros(3, np.int64),
    )


def _posterior(chains: list[Chain], disagreement: float | None) -> Posterior:
    group_of, group_count = chains[0].group_of, len(chains[0].repeat_bonus)
    tallies = sum((chain.tallies for chain in chains[1:]), chains[0].tallies)
    absent, recounted = sum((chain.group_tallies for chain in chains[1:]), chains[0].group_tallies)
    by_feature = tallies[walk.PRESENT]
    present = np.maximum(np.bincount(group_of, by_feature, group_count) - recounted, _TINY)
    log_odds = np.log(present) - np.log(np.maximum(absent, _TINY))
    probability = np.minimum(by_feature / (present + absent)[group_of], 1)

    # A parent that no base lacked is scored by what its features gained on joining.
    if (certain := absent < _TINY).any():
        gained = tallies[walk.ADDED_LOG_ODDS] / np.maximum(tallies[walk.ADDED_COUNT], 1)
        for chain in chains:
            members = chain.base[: chain.counters[walk.SIZE]]
            never_dropped = members[by_feature[members] == 0]
            probability[never_dropped] = expit(gained[never_dropped])
        total = np.bincount(group_of, gained * probability, group_count)
        # Where its features took turns and it never left, that is evidence in itself.
        log_odds[certain] = np.where(present > _TINY, np.maximum(total, 0) + 3, total)[certain]
    effect = tallies[walk.EFFECT] / np.maximum(by_feature, _TINY)
    return Posterior(log_odds, probability, effect, disagreement)

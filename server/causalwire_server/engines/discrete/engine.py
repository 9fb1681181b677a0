"""The discrete dynamic Bayesian network: a full table of probabilities for each target."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from causalwire.options import DBN
from causalwire_server.engines.averaging.network import Parents
from causalwire_server.engines.averaging.target import Candidates
from causalwire_server.engines.context import Context
from causalwire_server.engines.discrete.bdeu import Table, walk
from causalwire_server.engines.discrete.design import Design, Sample, log_evidence
from causalwire_server.engines.discrete.effects import effects
from causalwire_server.engines.discrete.family import Task, infer
from causalwire_server.engines.problem import Floats, Problem, Scores

_SAMPLE_SIZES = np.array([1.0, 2, 4, 8, 16, 32])
# How much log evidence a sample size may lose to the best, and still suit the target.
_TOLERATED_LOSS = 3.0
# A target that keeps its level this often has too few changes to judge a sample size by.
_MOSTLY_STAYS = 0.7
_MOST_PARENTS = 8
# The prior odds that a parent also acts at a second delay.
_REPEAT_ODDS = 0.1
_COST_PER_CELL = 3.0


def run(problem: Problem, settings: DBN, context: Context) -> Scores:
    return infer(problem, replace(settings, model="discrete"), FullTables, context)


class FullTables:
    """A feature is a source at one delay. The last is the target's own past, at even odds."""

    def __init__(self, design: Design, stop: NDArray[np.uint8]) -> None:
        self._design, self._stop = design, stop
        self.step_cost = _COST_PER_CELL * design.columns.size

    def parents(self, task: Task) -> Parents:
        design, sample, source_count = self._design, task.sample, len(task.log_odds)
        table = Table(
            np.vstack([design.columns.take(sample.rows, axis=1), sample.own_past.astype(np.int8)]),
            np.append(design.level_counts, sample.level_count),
            sample.response,
            sample.level_count,
            _sample_size(sample),
        )
        candidates = Candidates(
            group_sizes=np.append(np.full(source_count, design.lags), 1),
            log_odds=np.append(task.log_odds, 0),
            shares=np.append(np.tile(task.delay_shares, source_count), 1),
            repeat_odds=_REPEAT_ODDS,
            most_features=_most_parents(table),
        )
        posterior = task.average(
            lambda chain, memo: walk(chain, memo, table, task.temper, self._stop), candidates
        )
        by_lag = posterior.probability[:-1].reshape(source_count, design.lags)
        sign, weight = self._effects(table, posterior.probability)
        sign *= design.ordered[:: design.lags] & sample.ordered
        return Parents(posterior.log_odds[:-1], by_lag, sign, weight, posterior.disagreement)

    def _effects(self, table: Table, probability: Floats) -> tuple[Floats, Floats]:
        """Of each source at its likeliest delay, given the likely features of other sources."""
        lags = self._design.lags
        best = probability[:-1].reshape(-1, lags).argmax(axis=1)
        best += lags * np.arange(len(best))
        likely = np.flatnonzero(probability > 0.5)
        sign, weight = effects(table, best, likely)
        for source in np.unique(likely[likely < len(probability) - 1] // lags):
            others = likely[likely // lags != source]
            sign[[source]], weight[[source]] = effects(table, best[[source]], others)
        return sign, weight


def _sample_size(sample: Sample) -> float:
    """The largest equivalent sample size that suits the target alone, or with its own past.

    A small size favours sparse tables that happen to look deterministic. But BDeu expects equally
    common levels, and where the target's are far from that, a large size makes any parent with a
    rare level look useful, merely because it dilutes the prior.
    """
    transitions = sample.transitions()
    if np.trace(transitions) > _MOSTLY_STAYS * transitions.sum():
        return float(_SAMPLE_SIZES[0])
    evidence = [
        log_evidence(counts, _SAMPLE_SIZES[:, None, None] / counts.size)
        for counts in (transitions, transitions.sum(axis=0, keepdims=True))
    ]
    best = np.max(evidence, axis=0)
    return float(_SAMPLE_SIZES[best >= best.max() - _TOLERATED_LOSS].max())


def _most_parents(table: Table) -> int:
    """Beyond a configuration for each row, all tables score alike and say nothing."""
    fewest_levels = max(2, int(table.level_counts.min()))
    return int(
        np.clip(np.ceil(np.log(len(table.response)) / np.log(fewest_levels)), 2, _MOST_PARENTS)
    )

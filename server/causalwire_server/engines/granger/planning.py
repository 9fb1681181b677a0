"""The size and the lags of a regression on all sources at once."""

import numpy as np

from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.order import choose_order, order_of
from causalwire_server.engines.granger.plan import Plan, Planner
from causalwire_server.engines.granger.tails import Split
from causalwire_server.engines.problem import Flags, Indices, Problem

_LEAST_FREEDOM = 2


class ConditionalPlanner(Planner):
    _remedy = "Use fewer lags, name fewer regulators, or add time points."

    def _choose_lags(
        self, samples: Samples, split: Split | None, degrees: tuple[int, int]
    ) -> tuple[int, int]:
        lags, tried = order_of(samples, split, degrees, self._context)
        if self._shapes == 1:
            return lags, tried
        # Add the lags at which only a bell of some source matters, as far as the rows allow.
        problem, timeline = samples.problem, samples.timeline
        innovations = samples.screening.innovations if split is None else split.clipped
        news, bells = innovations[:, problem.targets], np.exp(-(samples.filled**2) / 2)
        curved, _ = choose_order(problem, bells, news, news, timeline, degrees, self._context)
        lags = max(lags, curved)
        # Where the noise is uneven, a few loud rows do most of the informing.
        rows_per_lag = (2 if split is None else 12) * self._predictor_count(problem, 1)
        return max(1, min(lags, len(timeline.rows(lags)) // rows_per_lag)), tried

    def _predictor_count(self, problem: Problem, lags: int) -> int:
        return lags * self._shapes * len(problem.sources)

    def _rows_needed(self, problem: Problem, lags: int, trend_rank: int) -> int:
        own_lags = lags * _has_other_targets(problem)
        return self._predictor_count(problem, lags) + own_lags + trend_rank + _LEAST_FREEDOM

    def _can_pad(self, problem: Problem, rows: int, needed: int, left: int, count: int) -> bool:
        freedom = rows - needed + _LEAST_FREEDOM
        spent = rows - left + count * self._shapes + _has_other_targets(problem)
        return freedom - spent >= max(5, freedom / 4)

    def _short_of_rows(self, problem: Problem, plan: Plan, counts: Indices) -> Flags:
        shared = self._predictor_count(problem, plan.lags) + len(plan.padded) * plan.shapes
        short = (
            counts < shared + plan.trends.rank + _LEAST_FREEDOM + plan.depth * ~problem.is_source
        )
        # The emptiest go first: the regression is smaller without them, and may suit the rest.
        emptiest: Flags = short & (counts <= np.median(counts[short])) if short.any() else short
        return emptiest


def _has_other_targets(problem: Problem) -> bool:
    return not problem.is_source[problem.targets].all()

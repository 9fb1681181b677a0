"""The F-model engine, from samples to scored pairs."""

import numpy as np
from numpy.typing import NDArray

from causalwire.options import FModel
from causalwire_server.engines.averaging.network import Parents
from causalwire_server.engines.averaging.target import Candidates
from causalwire_server.engines.context import Context
from causalwire_server.engines.discrete.design import Design
from causalwire_server.engines.discrete.family import Task, infer
from causalwire_server.engines.fmodel.count import activity
from causalwire_server.engines.fmodel.scoring import Causes, walk
from causalwire_server.engines.fmodel.tables import MOST_CAUSES, Grid
from causalwire_server.engines.problem import Problem, Scores
from causalwire_server.engines.scaling import numbers_only

# For each column and table: a part for each row, and a part for the sum over tables.
_COST_PER_ROW, _COST_PER_SUM = 0.1, 6.0


def run(problem: Problem, settings: FModel, context: Context) -> Scores:
    return infer(numbers_only(problem), settings, SignedCounts, context)


class SignedCounts:
    """A feature is a source at one delay and with one sign. A source has at most one."""

    def __init__(self, design: Design, stop: NDArray[np.uint8]) -> None:
        self._lags, self._stop = design.lags, stop
        activities = activity(design.columns.T, design.level_counts).T
        self._activities = np.ascontiguousarray(activities, np.float32)
        self._squares = self._activities**2
        self._grid = Grid(self._activities)
        columns, rows = design.columns.shape
        self.step_cost = columns * self._grid.size * (_COST_PER_ROW * rows + _COST_PER_SUM)

    def parents(self, task: Task) -> Parents:
        sample, source_count = task.sample, len(task.log_odds)
        causes = Causes(
            self._activities,
            self._squares,
            sample.rows,
            sample.response,
            sample.own_past,
            task.temper,
        )
        tables = self._grid.tables(sample)
        candidates = Candidates(
            group_sizes=np.full(source_count, 2 * self._lags),
            log_odds=task.log_odds,
            shares=np.tile(task.delay_shares.repeat(2) / 2, source_count),
            repeat_odds=0,
            most_features=min(MOST_CAUSES, source_count),
        )
        posterior = task.average(
            lambda chain, memo: walk(chain, memo, causes, tables, self._stop), candidates
        )
        by_feature = posterior.probability.reshape(source_count, self._lags, 2)
        by_lag, sources = by_feature.sum(axis=2), np.arange(source_count)
        lag = by_lag.argmax(axis=1)
        side = by_feature[sources, lag].argmax(axis=1)
        slope = posterior.effect.reshape(by_feature.shape)[sources, lag, side]
        return Parents(posterior.log_odds, by_lag, 1 - 2 * side, slope, posterior.disagreement)

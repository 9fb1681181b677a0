"""The size and the lags of a sparse regression, which needs no row for each possible predictor."""

import numpy as np

from causalwire_server.engines.context import blocks
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.order import order_of
from causalwire_server.engines.granger.plan import Plan, Planner
from causalwire_server.engines.granger.sparse.design import Design
from causalwire_server.engines.granger.sparse.path import L1_RATIO, choose_fit
from causalwire_server.engines.granger.tails import Split
from causalwire_server.engines.problem import Flags, Indices, Problem
from causalwire_server.engines.trends import Trends

_USUAL_PICKS, _SPARE_ROWS = 2, 3
# Where least squares cannot compare this many lags, sparse fits of some targets do.
_SPARSE_LAGS, _TARGETS_COMPARED, _ROWS_PER_LAG = 4, 48, 12
_CHARGE_PER_OWN_LAG = 3


class SparsePlanner(Planner):
    """A test holds the lags of one source and of the target, and the few columns picked."""

    # Fitted trends make a short series look less persistent than it is.
    _hidden_memory, _harmless_distortion = 0.5, 0
    _remedy = "Use fewer lags, or add time points."

    def _choose_lags(
        self, samples: Samples, split: Split | None, degrees: tuple[int, int]
    ) -> tuple[int, int]:
        problem, timeline, context = samples.problem, samples.timeline, self._context
        best, tried = order_of(samples, split, degrees, context)
        least_rows = 0.75 * len(timeline.rows(1))
        most = sum(
            len(timeline.rows(lags)) >= max(_ROWS_PER_LAG * lags, least_rows)
            for lags in range(1, _SPARSE_LAGS + 1)
        )
        if most <= tried or best < tried:
            return best, tried
        rows = timeline.rows(most)
        trends = Trends.polynomial(timeline, rows, *degrees)

        def plan_of(lags: int) -> Plan:
            return Plan(lags, problem.sources[:0], np.ones(0), rows, trends, None, None, [])

        targets = problem.targets[~self.too_scarce(samples, plan_of(most))[problem.targets]]
        targets = targets[:: 1 + len(targets) // _TARGETS_COMPARED]
        l1_ratio = L1_RATIO.get(self._settings.method, 1.0)

        def criterion(lags: int) -> float:
            design = Design(samples, plan_of(lags), len(targets), context)

            def of_block(block: slice) -> float:
                equations = design.equations(targets[block])
                fits = (choose_fit(each, l1_ratio, None, False, context) for each in equations)
                return sum(fit.criterion + _CHARGE_PER_OWN_LAG * lags for fit in fits)

            return sum(context.map_here("Choosing lags", of_block, blocks(len(targets), 12)))

        return min(range(best, most + 1), key=criterion), most

    def _predictor_count(self, problem: Problem, lags: int) -> int:
        return 2 * lags + _USUAL_PICKS

    def _rows_needed(self, problem: Problem, lags: int, trend_rank: int) -> int:
        return 2 * lags + trend_rank + _SPARE_ROWS

    def _can_pad(self, problem: Problem, rows: int, needed: int, left: int, count: int) -> bool:
        return left >= 2 * needed

    def _short_of_rows(self, problem: Problem, plan: Plan, counts: Indices) -> Flags:
        return counts < self._rows_needed(problem, plan.lags, plan.trends.rank)

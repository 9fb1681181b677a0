"""Each target's regression, with every column standardised on the rows that it uses."""

from dataclasses import dataclass

import numpy as np

from causalwire_server.engines.context import Context
from causalwire_server.engines.granger.conditional import usable_rows
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.plan import Plan, is_source
from causalwire_server.engines.granger.sparse.path import Choice, Path
from causalwire_server.engines.holes import calibrate
from causalwire_server.engines.lagging import lagged
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.regression import EXACT, Regression, gram_matrix
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import ObservedTrends

# Beyond this width, the few rows of the Gram matrix that a path needs are computed on demand.
_WIDEST_GRAM = 4000
_CALIBRATION_ROUNDS = 2
_FREEDOM_PER_PICK = 4


@dataclass(frozen=True)
class Equation:
    """One target's regression. Rows that it cannot use are zero throughout.

    Attributes:
        columns: Shape (predictors, rows), of unit length: the sources lag by lag, then the
            target's own lags if it is no source.
        padding: Shape (sources, rows): the untested lag, zero for a source that has none.
        response: Of unit length.
        outliers: What clipping takes off the response, where tails are heavy.
        own: The columns of the target's own past.
        freedom: The usable rows, less the trend terms.
        gram: That of `columns`, if it is at hand.
    """

    columns: Floats
    padding: Floats | None
    response: Floats
    outliers: Floats | None
    own: Indices
    usable: Flags
    freedom: int
    gram: Floats | None

    def correlations(self, some: Indices) -> Floats:
        return self.columns[some] @ self.columns.T if self.gram is None else self.gram[some]

    def fit(
        self, l1_ratio: float, penalty: float | None, textbook: bool, context: Context
    ) -> Choice:
        cross = self.columns @ self.response
        # Were a persistent target's own past shrunk, other variables would stand in for it.
        path = Path(self.correlations, cross, self.own, textbook, l1_ratio, context)
        spare = self.freedom - 2 * len(self.own) - 1
        return path.choose(self.freedom, max(spare, 0) // _FREEDOM_PER_PICK, penalty)


class Design:
    """The lagged sources, which all targets share."""

    def __init__(self, samples: Samples, plan: Plan, context: Context) -> None:
        self._samples, self._plan = samples, plan
        sources = samples.problem.sources
        self._is_source = is_source(samples.problem)
        by_lag = [sources] * plan.lags + [plan.padded] * bool(plan.padded.size)
        design = plan.trends.remove(lagged(samples.filled, plan.rows, by_lag))
        holes = lagged(~samples.observed, plan.rows, by_lag)
        # With fewer rows, the predictors cannot be regressed on each other.
        if holes.any() and len(design) > 2 * (design.shape[1] + plan.trends.rank):
            for _ in range(_CALIBRATION_ROUNDS):
                precision = Regression(design, plan.trends, context).precision
                calibrate(design, holes, precision, context)
                plan.trends.remove(design)
        self._width = plan.lags * len(sources)
        self._columns = _unit_rows(design)
        self._gram = None
        if self._width <= _WIDEST_GRAM:
            lower = gram_matrix(self._columns[: self._width].T, context)
            self._gram = np.tril(lower) + np.tril(lower, -1).T

    def equation(self, target: int) -> Equation:
        samples, plan, sources = self._samples, self._plan, self._samples.problem.sources
        alone = np.array([target])
        usable = usable_rows(samples.observed, self._is_source, plan, alone)[:, 0]
        shared, gram = self._columns, self._gram

        def levelled(columns: Floats) -> Floats:
            if usable.all():
                return plan.trends.remove(columns)
            mask = np.broadcast_to(usable[:, None], columns.shape)
            return ObservedTrends(plan.trends, mask).remove(columns)

        if not usable.all():
            shared, gram = _unit_rows(levelled(shared.T.copy())), None
        columns, padding = shared[: self._width], None
        if plan.padded.size:
            padding = np.zeros((len(sources), len(usable)))
            padding[np.searchsorted(sources, plan.padded)] = shared[self._width :]
        if self._is_source[target]:
            own = np.arange(np.searchsorted(sources, target), self._width, len(sources))
        else:
            past = levelled(lagged(samples.filled, plan.rows, [alone] * plan.lags))
            columns, gram = np.vstack([columns, _unit_rows(past)]), None
            own = np.arange(self._width, len(columns))

        response, outliers = levelled(samples.filled[plan.rows, target, None])[:, 0], None
        length = max(float(np.linalg.norm(response)), EXACT)
        if plan.tails is not None:
            outliers = levelled(plan.tails.outliers[plan.rows, target, None])[:, 0] / length
        freedom = int(usable.sum()) - plan.trends.rank
        return Equation(columns, padding, response / length, outliers, own, usable, freedom, gram)


def _unit_rows(columns: Floats) -> Floats:
    """Transposed, with each of unit length. One that holds only rounding becomes zero."""
    squares = sum_of_squares(columns)
    return np.ascontiguousarray((columns / np.sqrt(np.where(squares > EXACT, squares, np.inf))).T)

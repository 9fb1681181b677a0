"""Each target's regression, with every column standardised on the rows that it uses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causalwire_server.engines.context import Context
from causalwire_server.engines.factoring import EXACT, gram_matrix
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.plan import Plan
from causalwire_server.engines.granger.sparse.products import Products
from causalwire_server.engines.holes import calibrate
from causalwire_server.engines.lagging import lagged, rows_of
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.scaling import sum_of_squares

# Beyond this width, or for few targets, the rows of the Gram matrix are computed on demand.
_WIDEST_GRAM, _COLUMNS_PER_TARGET = 4000, 100


@dataclass(frozen=True)
class Equation:
    """One target's regression. The shared columns are the sources lag by lag, then the padding.

    Attributes:
        candidate_count: How many of the first columns a fit may pick: all but the padding.
        own: The columns of the target's own past.
        by_source: Shape (sources, depth, depth): the correlations among each source's columns.
        cross: Shape (responses, columns). The response is of unit length. Under heavy tails, a
            second one is the first without its outliers.
        squares: The responses' squared lengths.
        freedom: The usable rows, less the trend terms.
        further: Shape (further columns, rows).
    """

    products: Products
    candidate_count: int
    own: Indices
    by_source: Floats
    cross: Floats
    squares: Floats
    usable: Flags
    freedom: int
    further: Floats

    @property
    def searched_count(self) -> int:
        return self.candidate_count + len(self.further)


class Design:
    """The lagged sources, which all targets share.

    Attributes:
        columns_of: Shape (sources, depth): each source's columns, or -1 where it has no padding.
            The oldest comes first, so that the tested ones are taken net of the padding.
    """

    def __init__(self, samples: Samples, plan: Plan, target_count: int, context: Context) -> None:
        self._problem, self._plan = samples.problem, plan
        self._filled, self._observed = samples.filled, samples.observed
        sources = samples.problem.sources
        by_lag = plan.variables_by_lag(sources)
        design = plan.trends.lagged(samples.filled, plan.rows, by_lag, context)
        width, self._tested = design.shape[1], plan.lags * len(sources)
        # With fewer rows, the predictors cannot be regressed on each other.
        if not samples.observed.all() and len(design) > 2 * (width + plan.trends.rank):
            calibrate(design, lagged(~samples.observed, plan.rows, by_lag), plan.trends, context)
        self._columns = _unit_rows(design)
        self._gram = np.zeros((0, 0))
        if width <= min(_WIDEST_GRAM, _COLUMNS_PER_TARGET * target_count):
            self._gram = np.ascontiguousarray(gram_matrix(self._columns.T, context))

        columns_of = np.full((plan.depth, len(sources)), -1)
        columns_of[: plan.lags] = np.arange(self._tested).reshape(plan.lags, -1)
        columns_of[-1, np.searchsorted(sources, plan.padded)] = np.arange(self._tested, width)
        self.columns_of = columns_of[::-1].T.copy()
        self._by_source = self._among_own_lags(self._columns)
        self._squares = sum_of_squares(self._columns.T)

    def _among_own_lags(self, columns: Floats) -> Floats:
        by_source = self._per_source(columns)
        result: Floats = np.einsum("sar,sbr->sab", by_source, by_source)
        return result

    def _per_source(self, columns: Floats) -> Floats:
        """From shape (columns, ...) to (sources, depth, ...), with zeros for absent padding."""
        result: Floats = columns[self.columns_of]
        result[self.columns_of < 0] = 0
        return result

    def equations(self, targets: Indices) -> Iterator[Equation]:
        plan, problem = self._plan, self._problem
        usable = plan.usable_rows(self._observed, problem.is_source, targets)
        wholes = [self._filled] + ([] if plan.tails is None else [plan.tails.outliers])
        trends = plan.trends.on(usable)
        responses = np.array(
            [trends.remove(rows_of(each, plan.rows).take(targets, axis=1)).T for each in wholes]
        )
        responses /= np.maximum(np.linalg.norm(responses[0], axis=1, keepdims=True), EXACT)
        responses[1:] = responses[0] - responses[1:]
        cross = responses @ self._columns.T

        for position, target in enumerate(targets):
            rows, own_responses = usable[:, position], responses[:, position]
            removed, scale, by_source = self._without(rows)
            further, own_cross = np.zeros((0, len(rows))), cross[:, position] * scale
            if problem.is_source[target]:
                own = self.columns_of[np.searchsorted(problem.sources, target), -plan.lags :][::-1]
                correlations = further
            else:
                past = lagged(self._filled, plan.rows, [np.array([target])] * plan.lags)
                own_trends = plan.trends.on(np.broadcast_to(rows[:, None], past.shape))
                further = _unit_rows(own_trends.remove(past))
                own = len(scale) + np.arange(plan.lags)
                correlations = np.hstack([further @ self._columns.T * scale, further @ further.T])
                own_cross = np.hstack([own_cross, own_responses @ further.T])
            yield Equation(
                Products(self._columns, self._gram, removed, scale, correlations),
                self._tested,
                own.copy(),
                by_source,
                np.ascontiguousarray(own_cross),
                sum_of_squares(own_responses.T),
                rows,
                int(np.count_nonzero(rows)) - plan.trends.rank,
                further,
            )

    def _without(self, usable: Flags) -> tuple[Floats, Floats, Floats]:
        """`removed`, `scale` and `by_source`, once the trends are fitted to these rows alone."""
        if usable.all():
            width = len(self._columns)
            return np.zeros((0, width)), np.ones(width), self._by_source
        absent = np.flatnonzero(~usable)
        values = self._columns.take(absent, axis=1).T
        # The columns are orthogonal to the trends, so what they share with them on the usable rows
        # follows from the absent ones. A trend that only those rows have is lost with them.
        axes, sizes, _ = np.linalg.svd(self._plan.trends.at(absent), full_matrices=False)
        kept = 1 - sizes**2
        gains = sizes / np.sqrt(np.where(kept > 100 * EXACT, kept, np.inf))
        removed = np.ascontiguousarray(np.vstack([values, (axes * gains).T @ values]))
        squares = self._squares - sum_of_squares(removed)
        scale = 1 / np.sqrt(np.where(squares > EXACT, squares, np.inf))
        scales = self._per_source(scale)
        among = self._by_source - self._among_own_lags(removed.T)
        return removed, scale, among * scales[:, :, None] * scales[:, None]


def _unit_rows(columns: Floats) -> Floats:
    """Transposed, with each of unit length. One that holds only rounding becomes zero."""
    squares = sum_of_squares(columns)
    columns /= np.sqrt(np.where(squares > EXACT, squares, np.inf))
    return np.ascontiguousarray(columns.T)

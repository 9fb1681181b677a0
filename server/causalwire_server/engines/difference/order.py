"""Choose one number of lags for both conditions."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from causalwire_server.engines.context import Context
from causalwire_server.engines.difference.levelling import Levelled
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.granger.order import order_of
from causalwire_server.engines.granger.tails import split_outliers
from causalwire_server.engines.lagging import lagged
from causalwire_server.engines.regression import Regression

_LEVEL = 0.002
# Regressing out the background biases a variable's own lags by up to this, per term and row.
_BIAS_PER_TERM = 2.0
_ROWS_PER_LAG, _LEAST_ROWS = 4, 4


def choose_lags(sides: Sequence[Levelled], context: Context) -> int:
    """The longer of the two orders, since a lag that is left out biases the rest."""
    lags = max(_order(side, context) for side in sides)
    while lags > 1 and not all(_affords(side, lags) for side in sides):
        lags -= 1
    return lags


def _affords(side: Levelled, lags: int) -> bool:
    needed = _ROWS_PER_LAG * lags + _LEAST_ROWS
    if len(side.samples.timeline.rows(lags)) < needed:
        return False
    return bool(np.median(side.spare_rows(lags)) >= needed)


def _order(side: Levelled, context: Context) -> int:
    """Granger's order, less the lags that only undo what removing the background did."""
    screening = side.samples.screening
    split = split_outliers(screening.innovations) if screening.heavy_tailed.any() else None
    lags = order_of(side.samples, split, side.background.degrees, context)[0]
    while lags > 1 and not _needs_last(side, lags, context):
        lags -= 1
    return lags


def _needs_last(side: Levelled, lags: int, context: Context) -> bool:
    problem, timeline, values = side.samples.problem, side.samples.timeline, side.samples.filled
    rows, count = timeline.rows(lags), len(problem.sources)
    trends = side.background.on(timeline, rows)
    design = trends.remove(lagged(values, rows, [problem.sources] * lags))
    model = Regression(design, trends, context)
    if (freedom := model.degrees_of_freedom) < _LEAST_ROWS:
        return False
    is_own = problem.sources[:, None] == problem.targets
    # As in the search, targets that are no source shed their own past first.
    responses = np.where(
        is_own.any(axis=0),
        values[:, problem.targets],
        side.samples.screening.innovations[:, problem.targets],
    )
    fit = model.fit(responses[rows])
    last = fit.coefficients[-count:]
    last -= is_own * last.clip(-_BIAS_PER_TERM * side.bias(rows), 0)
    noise = np.maximum(fit.residual_squares, EXACT) / freedom
    t_squared = last**2 / np.outer(np.diag(model.precision)[-count:], noise)
    p_values = [fdtrc(1, freedom, t_squared.max()) * t_squared.size]
    p_values += [
        fdtrc(group.size, freedom * len(noise), group.mean())
        for group in (t_squared[is_own], t_squared[~is_own])
        if group.size
    ]
    return bool(min(p_values) < _LEVEL)

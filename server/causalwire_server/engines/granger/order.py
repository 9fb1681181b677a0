"""Choose the number of lags."""

import numpy as np
from scipy.special import stdtr

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.lagging import Timeline, lagged
from causalwire_server.engines.problem import Floats, Indices
from causalwire_server.engines.regression import EXACT, gram_matrix, whitener_of
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import Trends

_FIRST_SEARCH_LAGS = 10
_FIRST_SEARCH_PREDICTORS = 800
_MAX_LAGS = 80
# Long series are thinned to this many lagged values, which is plenty to choose an order from.
_MAX_CELLS = 2**23
_LONE_EFFECT_LEVEL = 0.01
_TARGETS_PER_BLOCK = 256


def choose_order(
    values: Floats,
    responses: Floats,
    sources: Indices,
    timeline: Timeline,
    degrees: tuple[int, int],
    context: Context,
) -> tuple[int, int]:
    """Choose how many lags of `sources` best explain `responses`. Returns (best, most tried).

    The search widens for as long as its longest lag wins and the data can afford more.
    """
    affordable = _affordable_order(len(sources), timeline)
    limit = min(_FIRST_SEARCH_LAGS, max(2, _FIRST_SEARCH_PREDICTORS // len(sources)), affordable)
    while limit > 1:
        rows = timeline.rows(limit)
        width = limit * len(sources)
        rows = rows[:: max(1, len(rows) // max(_MAX_CELLS // width, 10 * width))]
        trends = Trends.polynomial(timeline, rows, *degrees)
        design = trends.remove(lagged(values, rows, [sources] * limit))
        best = _best_order(design, trends.remove(responses[rows]), trends.rank, limit, context)
        if best < limit or limit == affordable:
            return best, limit
        limit = min(2 * limit, affordable)
    return 1, 1


def _affordable_order(source_count: int, timeline: Timeline) -> int:
    """The most lags that leave room for one more, without costing the short series their rows."""
    rows_by_depth = np.cumsum(np.bincount(timeline.history)[::-1])[::-1][: _MAX_LAGS + 1]
    depths = np.arange(len(rows_by_depth))
    predictors = source_count * (depths + 1)
    fits = (rows_by_depth >= 1.6 * predictors + 10) & (
        (rows_by_depth >= 0.6 * rows_by_depth[1]) | (rows_by_depth >= 20 * predictors)
    )
    return int(depths[fits].max(initial=1))


def _best_order(
    design: Floats, responses: Floats, trend_rank: int, limit: int, context: Context
) -> int:
    """The Hannan-Quinn order, or the longest lag at which one coefficient is beyond chance.

    The criterion charges for a whole lag's coefficients at once, so alone it would overlook the
    few long delays of a sparse network. The lags are nested, so one factorisation fits every order.
    """
    row_count, source_count = len(design), design.shape[1] // limit
    whitener = whitener_of(gram_matrix(design, context))
    orders = np.arange(1, len(whitener) // source_count + 1)
    orders = orders[row_count - trend_rank - orders * source_count > 2]
    if len(orders) < 2:
        return 1
    freedom = row_count - trend_rank - orders * source_count
    width = len(orders) * source_count
    by_lag = whitener[:width, :width].reshape(len(orders), source_count, len(orders), source_count)
    last_lag = by_lag[orders - 1, :, orders - 1].transpose(0, 2, 1)
    last_lag = last_lag / np.linalg.norm(last_lag, axis=2, keepdims=True)

    def assess(targets: slice) -> tuple[Floats, Floats]:
        block = responses[:, targets]
        whitened = whitener[:width, :width] @ (design[:, :width].T @ block)
        whitened = whitened.reshape(len(orders), source_count, -1)
        left = sum_of_squares(block) - np.cumsum((whitened**2).sum(axis=1), axis=0)
        variances = np.maximum(left / freedom[:, None], EXACT)
        largest = (np.abs(last_lag @ whitened).max(axis=1) / np.sqrt(variances)).max(axis=1)
        return np.log(variances).sum(axis=1), largest

    target_count = responses.shape[1]
    parts = context.map("Choosing lags", assess, blocks(target_count, _TARGETS_PER_BLOCK))
    log_variances, largest = np.array(parts).transpose(1, 0, 2)

    # Unbiased variances already charge one for each coefficient.
    charge = max(2 * np.log(np.log(row_count)), 2.5) - 1
    coefficient_counts = orders * source_count * target_count
    criterion = freedom.mean() * log_variances.sum(axis=0) + charge * coefficient_counts
    p_values = 2 * stdtr(freedom, -largest.max(axis=0)) * coefficient_counts[-1]
    return int(orders[p_values < _LONE_EFFECT_LEVEL].max(initial=orders[criterion.argmin()]))

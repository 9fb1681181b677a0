"""Choose the number of lags."""

from functools import partial

import numpy as np
from scipy.special import fdtrc

from causalwire_server.engines.context import Context, target_blocks
from causalwire_server.engines.factoring import EXACT, factorise, gram_matrix, product, whiten
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.tails import Split, inflation_under
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Flags, Floats, Problem
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import Trends

_FIRST_SEARCH_LAGS = 10
_FIRST_SEARCH_PREDICTORS = 800
_MAX_LAGS = 80
# Long series are thinned to this many lagged values, which is plenty to choose an order from.
_MAX_CELLS = 2**23
_LEVEL = 0.005


def order_of(
    samples: Samples, split: Split | None, degrees: tuple[int, int], context: Context
) -> tuple[int, int]:
    """The best number of lags of a linear model, and the most that were tried."""
    problem, responses, clipped = samples.problem, samples.filled, None
    if not problem.is_source.all():
        # The search regresses on the sources alone, so other targets shed their own past first.
        responses = np.where(problem.is_source, responses, samples.screening.innovations)
    if split is not None:
        responses, clipped = responses - split.outliers, split.clipped[:, problem.targets]
    if len(problem.targets) < len(problem.names):
        responses = responses.take(problem.targets, axis=1)
    timeline = samples.timeline
    return choose_order(problem, samples.filled, responses, clipped, timeline, degrees, context)


def choose_order(
    problem: Problem,
    values: Floats,
    responses: Floats,
    clipped: Floats | None,
    timeline: Timeline,
    degrees: tuple[int, int],
    context: Context,
) -> tuple[int, int]:
    """Choose how many lags of the sources best explain `responses`. Returns (best, most tried).

    The search widens for as long as its longest lag wins and the data can afford more. Where
    tails are heavy, `clipped` holds the responses' innovations without their outliers.
    """
    sources = problem.sources
    is_own = sources[:, None] == problem.targets
    affordable = _affordable_order(len(sources), timeline)
    limit = min(_FIRST_SEARCH_LAGS, max(2, _FIRST_SEARCH_PREDICTORS // len(sources)), affordable)
    while limit > 1:
        rows = timeline.rows(limit)
        width = limit * len(sources)
        rows = rows[:: max(1, len(rows) // max(_MAX_CELLS // width, 10 * width))]
        trends = Trends.polynomial(timeline, rows, *degrees)
        design = trends.lagged(values, rows, [sources] * limit, context)
        explained, inflation = trends.remove(responses[rows]), None
        if clipped is not None:
            # Rows that follow large values would otherwise outvote the rest, and each be fitted.
            sizes = np.sqrt(sum_of_squares(design.T))[:, None]
            weights = np.median(sizes) / np.maximum(sizes, np.quantile(sizes, 0.25) + EXACT)
            level = Trends(trends.starts, weights[:, :0], weights / np.linalg.norm(weights))
            design *= weights
            design, explained = level.remove(design), level.remove(explained * weights)
            weigh = partial(product, np.square(design).T, context=context)
            inflation = inflation_under(weigh, clipped[rows] * weights)
        best = _best_order(design, explained, inflation, is_own, trends.rank, context)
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
    design: Floats,
    responses: Floats,
    inflation: Floats | None,
    is_own: Flags,
    trend_rank: int,
    context: Context,
) -> int:
    """The Hannan-Quinn order, or the longest lag that a sparse model needs.

    The criterion charges for a whole lag's coefficients at once. Alone, it would overlook a lag at
    which only one coefficient matters, or only the variables' own ones. The lags are nested, so one
    factorisation fits every order.
    """
    row_count, source_count = len(design), len(is_own)
    whitener, _ = factorise(gram_matrix(design, context), context)
    orders = np.arange(1, len(whitener) // source_count + 1)
    orders = orders[row_count - trend_rank - orders * source_count > 2]
    if len(orders) < 2:
        return 1
    freedom = row_count - trend_rank - orders * source_count
    width = len(orders) * source_count
    by_lag = whitener[:width, :width].reshape(len(orders), source_count, len(orders), source_count)
    last_lag = by_lag[orders - 1, :, orders - 1].transpose(0, 2, 1)
    last_lag = last_lag / np.linalg.norm(last_lag, axis=2, keepdims=True)

    def assess(targets: slice) -> tuple[Floats, Floats, Floats]:
        block = responses[:, targets]
        whitened = whiten(whitener[:width, :width], design[:, :width].T @ block)
        whitened = whitened.reshape(len(orders), source_count, -1)
        left = sum_of_squares(block) - np.cumsum((whitened**2).sum(axis=1), axis=0)
        variances = np.maximum(left / freedom[:, None], EXACT)
        t_squared = (last_lag @ whitened) ** 2 / variances[:, None]
        if inflation is not None:
            t_squared /= inflation[:width, targets].reshape(t_squared.shape)
        own = t_squared[:, is_own[:, targets]].sum(axis=1)
        return np.log(variances).sum(axis=1), t_squared.max(axis=(1, 2)), own

    target_count = responses.shape[1]
    parts = context.map_here("Choosing lags", assess, target_blocks(target_count))
    log_variances, largest, own = np.array(parts).transpose(1, 0, 2)

    # Unbiased variances already charge one for each coefficient.
    charge = max(2 * np.log(np.log(row_count)), 2.5) - 1
    coefficient_counts = orders * source_count * target_count
    criterion = freedom.mean() * log_variances.sum(axis=0) + charge * coefficient_counts
    lone = fdtrc(1, freedom, largest.max(axis=0)) * coefficient_counts[-1]
    own_count = max(is_own.sum(), 1)
    jointly = fdtrc(own_count, freedom, own.sum(axis=0) / own_count) * len(orders)
    # The far tail of a lone statistic is the first thing that heavy tails get wrong.
    needed = (lone < (_LEVEL if inflation is None else _LEVEL**3)) | (jointly < _LEVEL)
    return int(orders[needed].max(initial=orders[criterion.argmin()]))

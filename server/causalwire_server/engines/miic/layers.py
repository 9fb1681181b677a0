"""How far back temporal MIIC looks, and the smoothing that may come first."""

import numpy as np
from scipy.special import ndtri

from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.miic.table import MISSING, table_of
from causalwire_server.engines.problem import Flags, Floats
from causalwire_server.engines.scaling import sum_of_squares

_NODE_BUDGET = 50
_FADED = 0.05
_LONGEST_MEMORY = 200
_ROWS_WANTED = 1000


def choose_window(
    values: Floats, timeline: Timeline, is_contextual: Flags, lags: int | None, step: int | None
) -> tuple[int, int]:
    """The number of lagged layers and the steps between them, to span the relaxation time."""
    if lags:
        return lags, step or 1
    times = _relaxation_times(normal_scores(values[:, ~is_contextual]), timeline)
    span = max(1, min(int(times.max()), 2 * round(times.mean())))
    # A longer window costs each series more rows.
    rows_by_depth = np.cumsum(np.bincount(timeline.history)[::-1])[::-1]
    enough = rows_by_depth >= min(_ROWS_WANTED, len(values) / 2)
    span = min(span, max(1, int(enough.sum()) - 1))
    if step:
        return max(1, span // step), step
    affordable = max(1, (_NODE_BUDGET - int(is_contextual.sum())) // len(times) - 1)
    lags = min(span, affordable)
    return lags, max(1, round(span / lags))


def normal_scores(values: Floats) -> Floats:
    """Each column's mid-ranks as quantiles of a standard normal, so that only ranks matter."""
    scores = np.full(values.shape, np.nan)
    table = table_of(values.T, np.ones(values.shape[1], bool), None, 1)
    for column, out in zip(table.codes, scores.T, strict=True):
        codes = column[known := column != MISSING]
        counts = np.bincount(codes)
        by_code = ndtri((np.cumsum(counts) - counts / 2) / len(codes))
        out[known] = (by_code - counts @ by_code / max(len(codes), 1))[codes]
    return scores


def _relaxation_times(values: Floats, timeline: Timeline) -> Floats:
    """(1 + a) / (1 - a), for the decay a per step, read half way to where the memory has faded."""
    values = np.nan_to_num(values)
    total = np.maximum(sum_of_squares(values), 1e-300)
    correlations, faded = [np.ones(len(total))], np.zeros(len(total), bool)
    while not faded.all() and len(correlations) <= _LONGEST_MEMORY:
        lag = len(correlations)
        rows = timeline.rows(lag)
        products = np.einsum("tv,tv->v", values[rows], values[rows - lag])
        faded |= products < _FADED * total
        correlations.append(np.where(faded, 0, products / total))
    by_lag = np.array(correlations)
    half_way = np.maximum(1, np.round(np.count_nonzero(by_lag, axis=0) / 2)).astype(int)
    decay = np.minimum(by_lag[half_way, np.arange(len(total))] ** (1 / half_way), 0.999)
    result: Floats = np.round((1 + decay) / (1 - decay))
    return result


def moving_average(values: Floats, timeline: Timeline, width: int) -> tuple[Floats, Flags]:
    """Centred, without the holes and never across a gap; and the rows whose window is whole."""
    rows, runs = np.arange(len(values)), np.cumsum(~timeline.follows) - 1
    first, end = rows - timeline.history, np.cumsum(np.bincount(runs))[runs]
    start = rows - (width - 1) // 2
    start, stop = np.maximum(start, first), np.minimum(start + width, end)
    # Summed window by window, since differences of running sums would break ties by rounding.
    sums, counts = np.zeros((2, *values.shape))
    for offset in range(min(width, len(rows))):
        cells = values[np.minimum(start + offset, stop - 1)]
        known = ~np.isnan(cells) & (start + offset < stop)[:, None]
        sums += np.where(known, cells, 0)
        counts += known
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan), stop - start == width

"""How far back temporal MIIC looks, and the smoothing that may come first."""

import math

import numpy as np
from scipy import fft

from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.scaling import is_constant, standardised

_NODE_BUDGET = 50
# Below this autocorrelation a variable has forgotten its past.
_FADED = 0.05
# A window leaves this many rows, or else this share of them.
_ENOUGH_ROWS, _ENOUGH_SHARE = 1000, 0.1
# Keeps the relaxation time finite where holes push an estimate up to 1.
_HIGHEST_PERSISTENCE = 1 - 1e-6


def choose_window(
    values: Floats,
    timeline: Timeline,
    is_continuous: Flags,
    is_contextual: Flags,
    lags: int | None,
    step: int | None,
) -> tuple[int, int]:
    """The number of lagged layers beyond lag 0, and the number of rows between layers.

    What is not given is chosen so that the layers span the time in which the variables forget
    their past. What is given is kept, even if it leaves too few rows. `values` has shape
    (rows, variables).
    """
    if lags is not None and step is not None:
        return lags, step
    deepest = _deepest_lag(timeline)
    span = min(_memory(values, timeline, is_continuous, is_contextual), deepest)
    if step is not None:
        return max(1, min(math.ceil(span / step), deepest // step)), step
    if lags is None:
        lagged_count = max(1, int((~is_contextual).sum()))
        layer_count = (_NODE_BUDGET - int(is_contextual.sum())) // lagged_count
        lags = max(1, min(span, layer_count - 1))
    return lags, max(1, min(math.ceil(span / lags), deepest // lags))


def moving_average(values: Floats, timeline: Timeline, width: int, which: Flags) -> Floats:
    """A copy of `values`, shape (rows, variables), with some variables smoothed.

    The window is centred; an even one reaches a row further ahead than back. A window that would
    cross a gap or leave its series gives NaN. Holes are left out of the means, and stay holes.
    """
    chosen = values[:, which]
    is_present = ~np.isnan(chosen)
    filled = np.where(is_present, chosen, 0)
    last_rows = timeline.rows(width - 1)
    sums, counts = np.zeros((2, len(last_rows), chosen.shape[1]))
    # Not by running sums: their rounding would break ties, and MIIC goes by ranks.
    for offset in range(width if len(last_rows) else 0):
        sums += filled[last_rows - offset]
        counts += is_present[last_rows - offset]

    smoothed = np.full(chosen.shape, np.nan)
    smoothed[last_rows - width // 2] = sums / np.maximum(counts, 1)
    result = values.copy()
    result[:, which] = np.where(is_present, smoothed, np.nan)
    return result


def _deepest_lag(timeline: Timeline) -> int:
    """The longest history that enough rows have."""
    wanted = min(_ENOUGH_ROWS, math.ceil(_ENOUGH_SHARE * len(timeline.history)))
    return int(np.sort(timeline.history)[-wanted])


def _memory(values: Floats, timeline: Timeline, is_continuous: Flags, is_contextual: Flags) -> int:
    """The longest relaxation time, but at most twice their mean, or the shortest series."""
    telling = ~is_contextual & ~is_constant(values)
    if (telling & is_continuous).any():
        telling &= is_continuous
    lengths = _lengths(starts_of(timeline.series), len(values))
    # A series of one row takes no part in any window, so it must not limit it.
    lengths = lengths[lengths > 1]
    if not telling.any() or not lengths.size:
        return 1
    times = _relaxation_times(_autocorrelations(values[:, telling], timeline))
    return int(min(times.max(), 2 * round(times.mean()), lengths.min()))


def _relaxation_times(autocorrelations: Floats) -> Floats:
    """(1 + a) / (1 - a), where the persistence a is read half way to the lag of fading."""
    faded_at = np.argmax(autocorrelations < _FADED, axis=0)
    half_way = np.maximum(1, np.round(faded_at / 2)).astype(int)
    remaining = autocorrelations[half_way, np.arange(len(half_way))]
    persistence = np.minimum(np.maximum(remaining, 0) ** (1 / half_way), _HIGHEST_PERSISTENCE)
    result: Floats = np.round((1 + persistence) / (1 - persistence))
    return result


def _autocorrelations(values: Floats, timeline: Timeline) -> Floats:
    """Shape (lags, variables), from lag 0 to one that no rows span, where all are 0.

    The series are pooled, since a short one says little by itself. Each is centred on its own
    mean, or differences between their levels would pass for memory.
    """
    is_present = ~np.isnan(values)
    scores = np.nan_to_num(standardised(values))
    starts = starts_of(timeline.series)
    means = np.add.reduceat(scores, starts) / np.maximum(np.add.reduceat(is_present, starts), 1)
    scores -= np.repeat(means, _lengths(starts, len(values)), axis=0) * is_present

    products = _lagged_products(scores, timeline)
    if not is_present.all():
        # Make up for the pairs that the holes take away.
        possible = _lagged_products(np.ones((len(values), 1)), timeline).round()
        present = _lagged_products(is_present.astype(float), timeline).round()
        products *= possible / np.maximum(present, 1)
    # What centring leaves of a variable that is constant within each series is mere rounding.
    varies = products[0] > np.finfo(float).eps * len(values)
    result: Floats = products / np.where(varies, products[0], np.inf)
    return result


def _lagged_products(columns: Floats, timeline: Timeline) -> Floats:
    """Shape (lags, variables): the summed products of values that lag apart, across no gap."""
    starts = np.flatnonzero(timeline.history == 0)
    lengths = _lengths(starts, len(columns))
    products = np.zeros((lengths.max() + 1, columns.shape[1]))
    for length in np.unique(lengths).tolist():
        stretches = columns[starts[lengths == length, None] + np.arange(length)]
        padded_length = fft.next_fast_len(2 * length, real=True)
        power = np.square(np.abs(fft.rfft(stretches, padded_length, axis=1))).sum(axis=0)
        products[:length] += fft.irfft(power, padded_length, axis=0)[:length]
    return products


def _lengths(starts: Indices, row_count: int) -> Indices:
    return np.diff(starts, append=row_count)

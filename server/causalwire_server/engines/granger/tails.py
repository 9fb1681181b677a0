"""Keep a few extreme rows from deciding a test."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from causalwire_server.engines.problem import Floats

# In standard deviations of the residuals' normal core.
_CLIP = 2.5
_MEDIAN_OF_HALF_NORMAL = 0.6745
_NEIGHBOURHOOD = 11


class Split(NamedTuple):
    """What lies beyond the clip, and the rest, centred."""

    outliers: Floats
    clipped: Floats


def split_outliers(residuals: Floats) -> Split:
    """Clip each column. Exact zeros stand for unknown residuals."""
    known = residuals != 0
    counts = np.maximum(known.sum(axis=0), 1)

    def median(values: Floats) -> Floats:
        ranked = np.sort(np.where(known, values, np.inf), axis=0)
        return np.where(known.any(axis=0), np.take_along_axis(ranked, counts[None] // 2, axis=0), 0)

    centred = (residuals - median(residuals)) * known
    core = median(np.abs(centred)) / _MEDIAN_OF_HALF_NORMAL
    # Where most residuals all but vanish, as with rare events, their median is no guide.
    floor = 0.5 * np.abs(centred).sum(axis=0) / counts
    limit = _CLIP * np.maximum(core, floor)
    clipped = centred.clip(-limit, limit)
    return Split(centred - clipped, (clipped - clipped.sum(axis=0) / counts) * known)


def local_size(innovations: Floats) -> Floats:
    """The root mean square around each row. Exact zeros stand for unknown values, and stay."""
    squares = uniform_filter1d(innovations**2, _NEIGHBOURHOOD, axis=0)
    result: Floats = np.sqrt(np.maximum(squares, 1e-300)) * (innovations != 0)
    return result


def variance_inflation(row_weights: Floats, innovations: Floats) -> Floats:
    """How much noisier than average each target is on the rows that inform each coefficient.

    This is White's variance over the textbook one, and at least 1. It is taken from the targets'
    own innovations, since a fit that includes the source bends towards the very rows in question.

    Args:
        row_weights: Shape (rows, coefficients).
        innovations: Shape (rows, targets). Exact zeros stand for unknown ones.
    """
    return inflation_under(lambda by_row: row_weights.T @ by_row, innovations)


def inflation_under(weigh: Callable[[Floats], Floats], innovations: Floats) -> Floats:
    """The same, given the function that takes weighted sums of columns."""
    squares, known = innovations**2, innovations != 0
    if (known == known[:, :1]).all():
        known = known[:, :1]
    sums, count = weigh(np.hstack([squares, known])), squares.shape[1]
    where_it_counts = sums[:, :count] / np.maximum(sums[:, count:], 1e-12)
    average = np.maximum(squares.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 1e-300)
    result: Floats = np.maximum(where_it_counts / average, 1)
    return result


def cautious_gain(gains: Floats, loudness: Floats, unevenness: Floats) -> Floats:
    """The lesser mean gain, along the axis of terms, of fits with the outliers and without them.

    The second is blind to outliers that coincide by chance, and the first to the bias that clipping
    brings. Clipping hides a stretch of loud noise, so the first allows for that itself.

    Args:
        gains: Shape (2, ..., terms, ...).
        loudness: The `variance_inflation` of the noise's `local_size`.
        unevenness: That of the clipped innovations.
    """
    result: Floats = np.minimum(
        (gains[0] / loudness).mean(axis=1), (gains[1] / unevenness).mean(axis=1)
    )
    return result

"""Keep a few extreme rows from deciding a test."""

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
    squares, known = innovations**2, (innovations != 0).astype(float)
    where_it_counts = (row_weights.T @ squares) / np.maximum(row_weights.T @ known, 1e-12)
    average = np.maximum(squares.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 1e-300)
    result: Floats = np.maximum(where_it_counts / average, 1)
    return result

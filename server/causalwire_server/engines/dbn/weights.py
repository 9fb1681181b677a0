"""Weights for the rows of each target's regression."""

import numpy as np

from causalwire_server.engines.problem import Floats, Indices

# Residuals beyond so many robust standard deviations count for less.
_OUTLIER = 3.0
# A series is taken to be as noisy as the rest until it has many more residuals than this.
_PRIOR_RESIDUALS = 20


def row_weights(residuals: Floats, series: Indices) -> Floats:
    """Weigh down the series that are noisy in all targets, and then each outlying row.

    `residuals` has shape (targets, rows). Exact zeros stand for unknown ones.
    """
    known = residuals != 0

    def relative(sizes: Floats) -> Floats:
        means = sizes.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        result: Floats = sizes / np.maximum(means, 1e-300)
        return result

    sizes = relative(np.abs(residuals))
    quietness = (np.bincount(series, known.sum(axis=0)) + _PRIOR_RESIDUALS) / (
        np.bincount(series, sizes.sum(axis=0)) + _PRIOR_RESIDUALS
    )
    by_series = (quietness / np.median(quietness))[series]
    limit = _OUTLIER * np.sqrt(np.pi / 2)
    weights: Floats = by_series * limit / np.maximum(relative(sizes * by_series), limit)
    return weights

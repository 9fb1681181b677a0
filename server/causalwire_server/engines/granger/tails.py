"""Keep a few extreme rows from deciding a test."""

import numpy as np

from causalwire_server.engines.problem import Flags, Floats
from causalwire_server.engines.regression import AdjustedRegression, Fit, Regression

# In standard deviations of the residuals' normal core.
_CLIP = 2.5
_MEDIAN_OF_HALF_NORMAL = 0.6745
_ROUNDS = 2


def excess(residuals: Floats) -> Floats:
    """What lies beyond the clip in each column. Exact zeros stand for unknown residuals."""
    known = residuals != 0
    counts = np.maximum(known.sum(axis=0), 1)

    def median(values: Floats) -> Floats:
        ranked = np.sort(np.where(known, values, np.inf), axis=0)
        return np.nan_to_num(np.take_along_axis(ranked, counts[None] // 2, axis=0), posinf=0)

    centred = (residuals - median(residuals)) * known
    core = median(np.abs(centred)) / _MEDIAN_OF_HALF_NORMAL
    # Where most residuals all but vanish, as with rare events, their median is no guide.
    floor = 0.5 * np.abs(centred).sum(axis=0) / counts
    limit = _CLIP * np.maximum(core, floor)
    result: Floats = centred - centred.clip(-limit, limit)
    return result


def clipped_fit(
    model: Regression | AdjustedRegression,
    responses: Floats,
    first_excess: Floats,
    leverage: Floats,
    observed: Flags,
) -> tuple[Fit, Floats]:
    """Fit after pulling in outlying responses: Huber's estimator, on the shared factorisation.

    An outlier that meets an outlying predictor drags a least-squares fit towards itself and hides.
    So the search starts without `first_excess`, the outliers under a model with no edges, and each
    round judges a response by its forecast from the other rows.

    Returns:
        The fit, with its residual sums of squares raised as Huber's estimator needs, and the
        squared studentised residuals.
    """
    slack = np.sqrt(np.maximum(1 - leverage, 1e-6))[:, None]
    removed = first_excess * observed[:, None]
    for _ in range(_ROUNDS):
        residuals = model.fit(responses - removed).residuals(slice(None))
        removed = excess(residuals / slack + removed * slack) / slack
    fit = model.fit(responses - removed)
    fit.residual_squares[:] /= (1 - np.count_nonzero(removed, axis=0) / observed.sum()) ** 2
    return fit, (fit.residuals(slice(None)) / slack) ** 2


def variance_inflation(row_weights: Floats, squared_residuals: Floats, observed: Flags) -> Floats:
    """How much noisier than average each response is on the rows that inform each coefficient.

    This is White's variance over the textbook one, and at least 1. `row_weights` has shape
    (rows, coefficients); the result has shape (coefficients, responses).
    """
    where_it_counts = (row_weights.T @ squared_residuals) / np.maximum(
        row_weights.T @ observed, 1e-12
    )[:, None]
    average = np.maximum(squared_residuals.sum(axis=0) / observed.sum(), 1e-300)
    result: Floats = np.maximum(where_it_counts / average, 1)
    return result

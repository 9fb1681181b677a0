"""Geweke's conditional Granger measure by frequency.

The model without a source is derived from the full one, not fitted: the source's lags become the
hidden state of a Kalman filter that watches the other variables (Barnett and Seth, 2015). The
filter's forecast error is white. The measure is the log of its power over the part of that power
which the target's own noise explains.
"""

import numpy as np
from scipy.linalg import solve_discrete_are

from causalwire.errors import LimitExceeded
from causalwire.graph import Columns
from causalwire_server.engines.context import Context
from causalwire_server.engines.granger.autoregression import Autoregression, companion
from causalwire_server.engines.problem import Floats, Indices, Problem

_FEW_PAIRS = 100
_MOST_ROWS = 2 * 10**6
# Keeps the noise covariance invertible where variables are exact sums of others.
_RIDGE = 1e-8


def table(
    problem: Problem, model: Autoregression, columns: Columns, count: int, context: Context
) -> Columns:
    """One row for each of `count` frequencies of each selected edge, or each of a few pairs."""
    shown = problem.allowed & (columns["selected"] | (problem.allowed.sum() <= _FEW_PAIRS))
    if shown.sum() * count > _MOST_ROWS:
        raise LimitExceeded(
            f"The spectrum may have up to {_MOST_ROWS:,} rows, and {shown.sum():,} edges at "
            f"{count:,} frequencies make more. Lower frequencies, or name fewer targets."
        )
    frequencies = np.linspace(0, 0.5, count)
    noise = model.residuals.T @ model.residuals / len(model.residuals)
    noise += _RIDGE * np.diag(np.diag(noise) + _RIDGE)

    def of_source(position: int) -> Floats:
        source, targets = problem.sources[position], problem.targets[shown[position]]
        others = problem.sources[problem.sources != source]
        curves = np.empty((len(targets), count))
        # As in the tests, a target that is no regulator informs no forecast but its own.
        shared = np.isin(targets, others)
        for group in [np.flatnonzero(shared), *np.flatnonzero(~shared)[:, None]]:
            if group.size:
                watched = np.union1d(others, targets[group])
                curves[group] = geweke(
                    model.coefficients, noise, source, watched, targets[group], frequencies
                )
        return curves

    curves = np.vstack(context.map("Computing spectra", of_source, range(len(problem.sources))))
    # A pair with no influence in the model has no shape, so its value is spread evenly.
    shapes = np.where(curves.any(axis=1, keepdims=True), curves, 1)
    scaled = shapes * (columns["log_variance_ratio"][shown] / shapes.mean(axis=1))[:, None]

    names, (sources, targets) = np.array(problem.names, object), np.nonzero(shown)
    sources, targets = names[problem.sources[sources]], names[problem.targets[targets]]
    order = np.lexsort((targets, sources))
    return {
        "source": sources[order].repeat(count),
        "target": targets[order].repeat(count),
        "frequency": np.tile(frequencies, len(order)),
        "influence": scaled[order].ravel(),
        "model_influence": curves[order].ravel(),
    }


def geweke(
    coefficients: Floats,
    noise: Floats,
    source: int,
    watched: Indices,
    targets: Indices,
    frequencies: Floats,
) -> Floats:
    """Shape (targets, frequencies). `watched` ascends, and holds the targets but not the source."""
    transition = companion(coefficients[:, source, source, None, None])
    loading, latest = coefficients[:, source, watched].T, np.eye(len(transition), 1)
    among, cross = noise[np.ix_(watched, watched)], latest * noise[source, watched]
    # Taking out of the source's noise what the watched noise reveals decouples the two.
    revealed = np.linalg.solve(among, cross.T).T
    unseen = noise[source, source] * latest @ latest.T - revealed @ cross.T
    # The watched variables tell no more about the state than this many combinations of them.
    summary = np.linalg.qr(np.linalg.solve(np.linalg.cholesky(among), loading)).R
    state_error = solve_discrete_are(
        (transition - revealed @ loading).T, summary.T, unseen, np.eye(len(summary)), balanced=False
    )
    reduced = loading @ state_error @ loading.T + among
    gain = np.linalg.solve(reduced, loading @ state_error @ transition.T + cross.T).T

    at = np.searchsorted(watched, targets)
    own = np.diag(among)[at]
    shift = np.exp(2j * np.pi * frequencies)[:, None, None] * np.eye(len(transition))
    kicks = (cross - gain @ among)[:, at] / own
    states = np.linalg.solve(shift - transition + gain @ loading, kicks[None])
    response = 1 + np.einsum("tl,flt->tf", loading[at], states)
    intrinsic = own[:, None] * np.maximum(np.abs(response) ** 2, np.finfo(float).eps)
    measure: Floats = np.log(np.diag(reduced)[at, None] / intrinsic).clip(min=0)
    return measure

"""Test every source, given the target's own past and the other sources that its fit picked.

The tests are by least squares, so shrinkage does not bias them, and a source that the penalty left
at zero gets a score like any other.
"""

from typing import NamedTuple

import numpy as np

from causalwire_server.engines.granger import tails
from causalwire_server.engines.granger.sparse.design import Equation
from causalwire_server.engines.problem import Floats, Indices
from causalwire_server.engines.regression import EXACT

# Keeps a column that the controls already span from being blown up into a direction.
_RIDGE = 1e-10


class SourceTests(NamedTuple):
    """The fields of `PairTests` for one target, and the share of its variance that is left."""

    f_statistic: Floats
    log_variance_ratio: Floats
    lag: Indices
    coefficient: Floats
    degrees_of_freedom: Indices
    left: Floats


def against_target(
    equation: Equation, support: Indices, lags: int, source_count: int, noise: Floats | None
) -> SourceTests:
    """`noise` has shape (rows, 2) where tails are heavy: clipped innovations, and local size."""
    by_lag = equation.columns[: lags * source_count].reshape(lags, source_count, -1)
    if equation.padding is not None:
        by_lag = np.concatenate([by_lag, equation.padding[None]])
    # The oldest lag comes first, so that the tested ones are taken net of the padding.
    by_source = by_lag[::-1].transpose(1, 0, 2)
    result = _given(equation, support, by_source, lags, noise)

    if support is equation.own:
        return result
    picks = np.setdiff1d(support, equation.own)
    # A pick stands aside for its own source's test, and for that of any exact copy.
    same = np.abs(equation.correlations(picks)[:, : lags * source_count]) > 1 - 1e-9
    alike = np.asarray(same.reshape(len(picks), lags, source_count).any(axis=1))
    for source in np.flatnonzero(alike.any(axis=0)):
        controls = np.concatenate([equation.own, picks[~alike[:, source]]])
        one = _given(equation, controls, by_source[source, None], lags, noise)
        for whole, part in zip(result, one, strict=True):
            whole[source] = part[0]
    return result


def _given(
    equation: Equation, controls: Indices, by_source: Floats, lags: int, noise: Floats | None
) -> SourceTests:
    """Add each source, of shape (sources, depth, rows), to one regression on `controls`."""
    _, sizes, axes = np.linalg.svd(equation.columns[controls], full_matrices=False)
    basis = axes[sizes**2 > EXACT]

    def net(vectors: Floats) -> Floats:
        flat = vectors.reshape(-1, vectors.shape[-1])
        rest: Floats = flat - (flat @ basis.T) @ basis
        return rest.reshape(vectors.shape)

    # The sources' products net of the controls, without forming their residuals row by row.
    overlap = (by_source.transpose(1, 0, 2) @ basis.T).transpose(1, 0, 2)
    gram = np.einsum("sar,sbr->sab", by_source, by_source) - overlap @ overlap.transpose(0, 2, 1)
    gram += _RIDGE * np.eye(gram.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(gram))

    def regress(response: Floats) -> tuple[Floats, Floats]:
        """The tested lags' independent effects, shape (sources, lags), and what is left."""
        rest = net(response)
        effects = np.einsum("sab,sb->sa", whitening, (by_source.transpose(1, 0, 2) @ rest).T)
        return effects[:, -lags:], np.maximum(rest @ rest - (effects**2).sum(axis=1), EXACT)

    effects, left = regress(equation.response)
    gains = effects**2 / left[:, None]
    mean_gain = gains.mean(axis=1)
    if noise is not None and equation.outliers is not None:
        # As in the conditional test, an edge must pass with the outliers and without them.
        row_weights = ((whitening[:, -lags:] @ net(by_source)) ** 2).reshape(-1, len(noise)).T
        uneven, loud = tails.variance_inflation(row_weights, noise).T.reshape(2, -1, lags)
        clipped, clipped_left = regress(equation.response - equation.outliers)
        clipped_gain = (clipped**2 / uneven).mean(axis=1) / clipped_left
        mean_gain = np.minimum((gains / loud).mean(axis=1), clipped_gain)

    tested = whitening[:, -lags:, -lags:]
    coefficients = np.einsum("sab,sa->sb", tested, effects)
    strongest = (coefficients**2 / (tested**2).sum(axis=1)).argmax(axis=1)
    added = lags + (by_source[:, : by_source.shape[1] - lags].any(axis=2)).sum(axis=1)
    freedom = np.maximum(equation.freedom - len(basis) - added, 1)
    # A control picked as the best of many columns takes up more noise than one fixed beforehand.
    search = (len(controls) - len(equation.own)) * np.log(len(equation.columns))
    freedom = np.ceil(freedom * np.exp(-search / freedom)).astype(np.int64)
    return SourceTests(
        mean_gain * freedom,
        np.log1p(gains.sum(axis=1)),
        lags - strongest,
        coefficients[np.arange(len(strongest)), strongest],
        freedom,
        left,
    )

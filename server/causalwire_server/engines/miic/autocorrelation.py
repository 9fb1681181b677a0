"""How alike successive rows are, and how many independent samples they are worth."""

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.miic.table import MISSING, Table
from causalwire_server.engines.problem import Floats

# This many values give a pooled correlation to about 0.003, if the nodes are independent.
_ENOUGH_VALUES = 2**17
_STRETCH_COUNT = 8
_SHORTEST_STRETCH = 256


def decay(table: Table, lags: int = 30) -> Floats:
    """The autocorrelation of the standardised codes, pooled over nodes, at lags 0 to `lags`.

    A large table is read in evenly spread stretches of rows. A lag that no two values span gets 0.
    """
    codes = _stretches(table.codes, lags)
    is_present = codes != MISSING
    scores = np.where(is_present, codes, 0).astype(np.float32)
    counts = np.maximum(is_present.sum(axis=(1, 2), keepdims=True), 1)
    scores -= scores.sum(axis=(1, 2), keepdims=True, dtype=np.float64) / counts
    scores *= is_present
    deviations = np.sqrt(np.square(scores).sum(axis=(1, 2), keepdims=True) / counts)
    scores /= np.where(deviations > 0, deviations, 1).astype(np.float32)

    pair_counts = _lagged_products(is_present & (deviations > 0), lags)
    mean_products = _lagged_products(scores, lags) / np.maximum(pair_counts, 1)
    # The usual estimator divides by the number of rows at every lag, which damps the far ones.
    taper = np.maximum(1 - np.arange(lags + 1) / table.codes.shape[1], 0)
    result: Floats = np.clip(mean_products * taper / (mean_products[0] or 1), -1, 1)
    result[0] = 1
    return result


def effective_size(decay: Floats, row_count: int) -> int:
    """The number of independent samples, from 1 to `row_count`, if the decay is exponential."""
    successive = max(float(decay[1]), 0)
    return max(1, round(row_count * (1 - successive) / (1 + successive)))


def _stretches(codes: NDArray[np.int32], lags: int) -> NDArray[np.int32]:
    """Shape (nodes, stretches, rows of a stretch)."""
    node_count, row_count = codes.shape
    length = max(_ENOUGH_VALUES // (node_count * _STRETCH_COUNT), _SHORTEST_STRETCH, 2 * lags)
    if row_count <= _STRETCH_COUNT * length:
        return codes[:, None]
    starts = np.linspace(0, row_count - length, _STRETCH_COUNT).astype(int)
    return np.stack([codes[:, start : start + length] for start in starts], axis=1)


def _lagged_products(stretches: NDArray[np.float32 | np.bool_], lags: int) -> Floats:
    """For each lag, the sum of the products of all values that far apart in a stretch."""
    # With zeros between the stretches, each lag takes a single dot product.
    flat = np.pad(stretches.astype(np.float32, copy=False), [(0, 0), (0, 0), (0, lags)]).ravel()
    return np.array([flat[lag:] @ flat[: len(flat) - lag] for lag in range(lags + 1)], np.float64)

"""Gram matrices and their inverse Cholesky factors, which whiten the columns behind them."""

import numpy as np
from scipy.linalg import lapack

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.problem import Floats

# A column is exactly determined if no more than this share of its variance is left unexplained.
EXACT = 1e-11
TILE_WIDTH = 512

_NULL_PENALTY = 1e4
_ROWS_PER_PART = 2**12


def gram_matrix(columns: Floats, context: Context) -> Floats:
    """`columns.T @ columns`, on all threads."""
    width = columns.shape[1]
    if width <= TILE_WIDTH:
        rows_per_part = _ROWS_PER_PART * max(1, (TILE_WIDTH // max(2 * width, 1)) ** 2)
        parts = [columns[rows] for rows in blocks(len(columns), rows_per_part)]
        products = context.map_here("Multiplying lags", lambda part: part.T @ part, parts)
        return sum(products[1:], products[0])
    gram = np.empty((width, width))

    def fill(tile: tuple[slice, slice]) -> None:
        product = columns[:, tile[0]].T @ columns[:, tile[1]]
        gram[tile], gram[tile[::-1]] = product, product.T

    strips = blocks(width, TILE_WIDTH)
    tiles = [(row, column) for row in strips for column in strips if column.start < row.start]
    # Tiles on the diagonal cost half as much, so they come last and even out the threads' shares.
    context.map_here("Multiplying lags", fill, tiles + [(strip, strip) for strip in strips])
    return gram


def whitener_of(gram: Floats, least_share: float = EXACT) -> Floats | None:
    """The inverse Cholesky factor, unless the earlier columns all but determine some column."""
    factor, failed_at = lapack.dpotrf(gram.T, lower=False, clean=True)
    if failed_at or (factor.diagonal() ** 2 <= least_share * gram.diagonal()).any():
        return None
    inverse: Floats = lapack.dtrtri(factor, lower=False, overwrite_c=True)[0]
    return inverse.T


def factorise(gram: Floats) -> tuple[Floats, Floats]:
    """The inverse Cholesky factor of any Gram matrix, and its null space as columns.

    Exact dependence is common: normalised expression values sum to a constant in every sample.
    The data say nothing about the coefficients along the null space, so a heavy penalty holds
    those at zero. That gives the solution of least norm, which treats all columns alike.
    """
    if (whitener := whitener_of(gram)) is not None:
        return whitener, np.zeros((len(gram), 0))
    variances, axes = np.linalg.eigh(gram)
    scale = max(variances.mean(), EXACT)
    null_space = axes[:, variances < 100 * EXACT * scale]
    whitener = whitener_of(gram + _NULL_PENALTY * scale * (null_space @ null_space.T), 0)
    assert whitener is not None
    return whitener, null_space


def whiteners_of(grams: Floats, least_variance: float = 0) -> Floats:
    """The same for a stack of small matrices. A column that adds too little gets a row of zeros."""
    whiteners, schur = np.zeros_like(grams), grams.copy()
    size = grams.shape[1]
    whiteners[:, range(size), range(size)] = 1
    for column in range(size):
        variance = schur[:, column, column, None]
        scale = 1 / np.sqrt(np.where(variance > least_variance, variance, np.inf))
        whiteners[:, column] *= scale
        if (later := column + 1) < size:
            overlap = (schur[:, later:, column] * scale)[:, :, None]
            whiteners[:, later:] -= overlap * whiteners[:, None, column]
            schur[:, later:, later:] -= overlap * overlap.transpose(0, 2, 1)
    return whiteners

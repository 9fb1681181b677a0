"""Gram matrices and their inverse Cholesky factors, which whiten the columns behind them."""

import numpy as np
from scipy.linalg import lapack

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.problem import Floats

# A column is exactly determined if no more than this share of its variance is left unexplained.
EXACT = 1e-11
TILE_WIDTH = 512

_NULL_PENALTY = 1e4
_ROWS_PER_PART, _OPERATIONS_PER_PART = 2**12, 2**26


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


def product(left: Floats, right: Floats, context: Context) -> Floats:
    """`left @ right`, on all threads."""
    result = np.empty((len(left), right.shape[1]))

    def fill(rows: slice) -> None:
        np.matmul(left[rows], right, out=result[rows])

    size = max(TILE_WIDTH // 2, _OPERATIONS_PER_PART // max(right.size, 1))
    context.map_here("Multiplying lags", fill, blocks(len(left), size))
    return result


def whitener_of(gram: Floats, least_variances: Floats, context: Context) -> Floats | None:
    """The inverse Cholesky factor, unless the earlier columns leave too little of some column."""
    if len(gram) <= TILE_WIDTH:
        factor, failed_at = lapack.dpotrf(gram.T, lower=False, clean=True)
        if failed_at or (factor.diagonal() ** 2 <= least_variances).any():
            return None
        inverse: Floats = lapack.dtrtri(factor, lower=False, overwrite_c=True)[0]
        return inverse.T
    # By halves, which turns most of the work into products that threads can share.
    early, late = blocks(len(gram), (len(gram) + 1) // 2)
    if (first := whitener_of(gram[early, early], least_variances[early], context)) is None:
        return None
    overlap = product(gram[late, early], first.T, context)
    rest = gram[late, late] - gram_matrix(overlap.T, context)
    if (second := whitener_of(rest, least_variances[late], context)) is None:
        return None
    whitener = np.zeros(gram.shape)
    whitener[early, early], whitener[late, late] = first, second
    whitener[late, early] = product(-second, product(overlap, first, context), context)
    return whitener


def factorise(gram: Floats, context: Context) -> tuple[Floats, Floats]:
    """The inverse Cholesky factor of any Gram matrix, and its null space as columns.

    Exact dependence is common: normalised expression values sum to a constant in every sample.
    The data say nothing about the coefficients along the null space, so a heavy penalty holds
    those at zero. That gives the solution of least norm, which treats all columns alike.
    """
    if (whitener := whitener_of(gram, EXACT * gram.diagonal(), context)) is not None:
        return whitener, np.zeros((len(gram), 0))
    variances, axes = np.linalg.eigh(gram)
    scale = max(variances.mean(), EXACT)
    null_space = axes[:, variances < 100 * EXACT * scale]
    penalised = gram + _NULL_PENALTY * scale * (null_space @ null_space.T)
    whitener = whitener_of(penalised, np.zeros(len(gram)), context)
    assert whitener is not None
    return whitener, null_space


def whiten(whitener: Floats, cross: Floats) -> Floats:
    """`whitener @ cross`, in strips that skip the half of the whitener that is zero."""
    whitened = np.empty(cross.shape)
    for strip in blocks(len(cross), TILE_WIDTH):
        whitened[strip] = whitener[strip, : strip.stop] @ cross[: strip.stop]
    return whitened


def whiteners_of(grams: Floats, least_variance: float = 0) -> Floats:
    """Those of a stack of small matrices. A column that adds too little gets a row of zeros."""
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

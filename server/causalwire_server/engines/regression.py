"""Least squares for many responses from one factorisation of the predictors' Gram matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.problem import Flags, Floats
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import Trends

# A column is exactly determined if no more than this share of its variance is left unexplained.
EXACT = 1e-11

_NULL_PENALTY = 1e4
_TILE_WIDTH = 512
_ROWS_PER_PART = 2**15


def gram_matrix(columns: Floats, context: Context) -> Floats:
    """The lower triangle of `columns.T @ columns`. What lies above it is undefined."""
    width = columns.shape[1]
    if width <= _TILE_WIDTH:
        parts = [columns[rows] for rows in blocks(len(columns), _ROWS_PER_PART)]
        products = context.map_here("Multiplying lags", lambda part: part.T @ part, parts)
        return sum(products[1:], products[0])
    gram = np.zeros((width, width))

    def fill(tile: tuple[slice, slice]) -> None:
        gram[tile] = columns[:, tile[0]].T @ columns[:, tile[1]]

    strips = blocks(width, _TILE_WIDTH)
    tiles = [(row, column) for row in strips for column in strips if column.start <= row.start]
    context.map_here("Multiplying lags", fill, tiles)
    return gram


def factorise(gram: Floats) -> tuple[Floats, Floats]:
    """The inverse Cholesky factor of a Gram matrix, and its null space as columns.

    Exact dependence is common: normalised expression values sum to a constant in every sample.
    The data say nothing about the coefficients along the null space, so a heavy penalty holds
    those at zero. That gives the solution of least norm, which treats all columns alike.
    """
    factor, failed_at = lapack.dpotrf(gram.T, lower=False, clean=True)
    null_space = np.zeros((len(gram), 0))
    if failed_at or (np.diag(factor) ** 2 <= EXACT * np.diag(gram)).any():
        variances, axes = np.linalg.eigh(gram)
        scale = max(variances.mean(), EXACT)
        null_space = axes[:, variances < 100 * EXACT * scale]
        penalised = gram + _NULL_PENALTY * scale * (null_space @ null_space.T)
        factor, _ = lapack.dpotrf(penalised.T, lower=False, clean=True)
    inverse: Floats = lapack.dtrtri(factor, lower=False, overwrite_c=True)[0]
    return inverse.T, null_space


@dataclass(frozen=True)
class Fit:
    """Regressions of some responses.

    Attributes:
        coefficients: Shape (predictors, responses).
        residual_squares: Each response's residual sum of squares.
        degrees_of_freedom: Those of the residuals.
        residuals: Gives some rows of the residuals, which cost more than all the rest.
    """

    coefficients: Floats
    residual_squares: Floats
    degrees_of_freedom: int
    residuals: Callable[[slice], Floats]


class Regression:
    """Regresses any response on the columns of `design` and on `trends`.

    The trends must already have been removed from `design`, shape (rows, predictors).

    Attributes:
        dependent: Which predictors take part in an exact linear dependence.
    """

    def __init__(self, design: Floats, trends: Trends, context: Context) -> None:
        self.design, self.trends = design, trends
        self.whitener, null_space = factorise(gram_matrix(design, context))
        self.dependent = np.linalg.norm(null_space, axis=1) > 1e-3
        self.degrees_of_freedom = len(design) - design.shape[1] + null_space.shape[1] - trends.rank

    def solve(self, cross: Floats) -> Floats:
        """Multiply by the inverse of the Gram matrix."""
        return self.whitener.T @ (self.whitener @ cross)

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the Gram matrix."""
        return self.whitener.T @ self.whitener

    @cached_property
    def influence(self) -> Floats:
        """Shape (rows, predictors): each coefficient's change per unit of each row's response."""
        return self.design @ self.precision

    def fit(self, responses: Floats) -> Fit:
        responses = self.trends.remove(responses.copy())
        cross, whitened = (
            self.design.T @ responses,
            np.empty((len(self.whitener), responses.shape[1])),
        )
        # In strips, to skip the half of the triangular whitener that is zero.
        strips = blocks(len(cross), _TILE_WIDTH)
        for strip in strips:
            whitened[strip] = self.whitener[strip, : strip.stop] @ cross[: strip.stop]
        left = sum_of_squares(responses) - sum_of_squares(whitened)
        coefficients = np.vstack(
            [self.whitener[s.start :, s].T @ whitened[s.start :] for s in strips]
        )
        return Fit(
            coefficients,
            left,
            self.degrees_of_freedom,
            lambda rows: responses[rows] - self.design[rows] @ coefficients,
        )


class AdjustedRegression:
    """A shared regression, with predictors added and rows left out for one response.

    Both are low-rank changes to the shared factorisation (the Woodbury identity, and the
    Frisch-Waugh theorem), so the result is exact and costs far less than a new one.

    Attributes:
        extra_spread: Shape (shared predictors, rank). The coefficients' covariance, per unit of
            noise, is the shared one plus this matrix times its transpose.
    """

    def __init__(self, shared: Regression, observed: Flags, own_predictors: Floats) -> None:
        self._shared, self._observed = shared, observed
        self._absent = np.flatnonzero(~observed)
        self._prepare_row_removal()

        own_coefficients, own_residuals = self._on_observed_rows(own_predictors)
        variances, axes = np.linalg.eigh(own_residuals.T @ own_residuals)
        distinct = variances > EXACT * len(observed)
        axes = axes[:, distinct] / np.sqrt(variances[distinct])
        self._own_basis, self._own_shift = own_residuals @ axes, own_coefficients @ axes

        self.extra_spread = np.hstack([self._removal_spread, self._own_shift])
        self.degrees_of_freedom = (
            shared.degrees_of_freedom - len(self._absent) + self._lost_rank - int(distinct.sum())
        )

    def _prepare_row_removal(self) -> None:
        """Factor the hat matrix among the absent rows, in no more dimensions than it spans."""
        shared = self._shared
        if not self._absent.size:
            self._removal_axes, self._lost_rank = np.zeros((0, 0)), 0
            self._removal_spread = np.zeros((shared.design.shape[1], 0))
            return
        design, influence = shared.design[self._absent], shared.influence[self._absent]
        trends = shared.trends.at(self._absent)
        span = None
        if len(design) > design.shape[1] + trends.shape[1]:
            span = np.linalg.qr(np.hstack([design, trends])).Q
            design, influence, trends = span.T @ design, span.T @ influence, span.T @ trends
        kept_share, axes = np.linalg.eigh(
            np.eye(len(design)) - influence @ design.T - trends @ trends.T
        )
        # A direction that only absent rows inform, such as the offset of a series that the
        # response lacks, costs no degree of freedom. Its coefficient gets a vast variance.
        self._lost_rank = int((kept_share < 1e-8).sum())
        axes /= np.sqrt(np.maximum(kept_share, 1e-8))
        self._removal_axes = axes if span is None else span @ axes
        self._removal_spread = influence.T @ axes

    def _on_observed_rows(self, columns: Floats) -> tuple[Floats, Floats]:
        """Coefficients and residuals on the shared predictors, without the absent rows."""
        shared = self._shared

        def regress(filled: Floats) -> tuple[Floats, Floats]:
            coefficients = shared.solve(shared.design.T @ filled)
            return coefficients, shared.trends.remove(filled - shared.design @ coefficients)

        filled = np.where(self._observed[:, None], columns, 0)
        coefficients, residuals = regress(filled)
        if self._absent.size:
            # Leaving a row out is the same as giving it the value that leaves it no residual.
            axes = self._removal_axes
            direct = residuals[self._absent]
            filled[self._absent] = -axes @ (axes.T @ direct)
            coefficients, residuals = regress(filled)
            residuals[self._absent] = 0
        return coefficients, residuals

    def fit(self, responses: Floats) -> Fit:
        coefficients, residuals = self._on_observed_rows(responses)
        own = self._own_basis.T @ residuals
        residuals -= self._own_basis @ own
        return Fit(
            coefficients - self._own_shift @ own,
            sum_of_squares(residuals),
            self.degrees_of_freedom,
            lambda rows: residuals[rows],
        )

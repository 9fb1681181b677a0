"""Least squares for many responses from one factorisation of the predictors' Gram matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import Trends

# A column is exactly determined if no more than this share of its variance is left unexplained.
EXACT = 1e-12

_TILE_WIDTH = 512
_ROWS_PER_PART = 2**15


class Collinear(Exception):
    """Some predictors are an exact linear combination of each other."""

    def __init__(self, columns: Indices) -> None:
        super().__init__(columns)
        self.columns = columns


def gram_matrix(columns: Floats, context: Context) -> Floats:
    """The lower triangle of `columns.T @ columns`. What lies above it is undefined."""
    width = columns.shape[1]
    if width <= _TILE_WIDTH:
        parts = [columns[rows] for rows in blocks(len(columns), _ROWS_PER_PART)]
        products = context.map("Multiplying lags", lambda part: part.T @ part, parts)
        return sum(products[1:], products[0])
    gram = np.zeros((width, width))

    def fill(tile: tuple[slice, slice]) -> None:
        gram[tile] = columns[:, tile[0]].T @ columns[:, tile[1]]

    strips = blocks(width, _TILE_WIDTH)
    tiles = [(row, column) for row in strips for column in strips if column.start <= row.start]
    context.map("Multiplying lags", fill, tiles)
    return gram


def whitener_of(gram: Floats) -> Floats:
    """The inverse Cholesky factor of as many leading columns as are linearly independent."""
    factor, failed_at = lapack.dpotrf(gram.T, lower=False, clean=True)
    size = failed_at - 1 if failed_at else len(gram)
    independent = np.diag(factor)[:size] ** 2 > EXACT * np.diag(gram)[:size]
    size = size if independent.all() else int(independent.argmin())
    if not size:
        return np.zeros((0, 0))
    inverse: Floats = lapack.dtrtri(factor[:size, :size], lower=False, overwrite_c=True)[0]
    return inverse.T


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

    Raises:
        Collinear: The design does not have full rank.
    """

    def __init__(self, design: Floats, trends: Trends, context: Context) -> None:
        self.design, self.trends = design, trends
        self.degrees_of_freedom = len(design) - design.shape[1] - trends.rank
        gram = gram_matrix(design, context)
        self.whitener = whitener_of(gram)
        if (size := len(self.whitener)) < len(gram):
            weights = self.solve(gram[size, :size]) * np.sqrt(np.diag(gram)[:size])
            involved = np.abs(weights) > 1e-4 * np.sqrt(gram[size, size])
            raise Collinear(np.append(np.flatnonzero(involved), size))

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

    @cached_property
    def leverage(self) -> Floats:
        """The weight of each row's response in its own fitted value."""
        result: Floats = np.einsum("tk,tk->t", self.influence, self.design) + self.trends.leverage
        return result

    def fit(self, responses: Floats) -> Fit:
        responses = self.trends.remove(responses.copy())
        whitened = self.whitener @ (self.design.T @ responses)
        left = sum_of_squares(responses) - sum_of_squares(whitened)
        coefficients = self.whitener.T @ whitened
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
        """Factor the hat matrix among the absent rows, in at most as many dimensions as it spans."""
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

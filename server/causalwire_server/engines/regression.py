"""Least squares for many responses from one factorisation of the predictors' Gram matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.factoring import (
    EXACT,
    TILE_WIDTH,
    factorise,
    gram_matrix,
    whiten,
    whitener_of,
)
from causalwire_server.engines.problem import Flags, Floats
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import Trends

# Directions of which the remaining rows hold less than this share are lost with the absent ones.
_LOST = 1e-8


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


class Projection(NamedTuple):
    """The costly part of a fit, which is many times cheaper for many responses at once.

    Attributes:
        responses: Shape (rows, responses), net of trends.
        whitened: Their coordinates in an orthonormal basis of the predictors.
        coefficients: Shape (predictors, responses).
    """

    responses: Floats
    whitened: Floats
    coefficients: Floats

    def of(self, some: slice) -> Projection:
        return Projection(*(part[:, some] for part in self))


class Regression:
    """Regresses any response on the columns of `design` and on `trends`.

    The trends must already have been removed from `design`, shape (rows, predictors).

    Attributes:
        null_space: Shape (predictors, dependences): the directions in which `design` is zero.
        dependent: Which predictors take part in an exact linear dependence.
    """

    def __init__(self, design: Floats, trends: Trends, context: Context) -> None:
        self.design, self.trends = design, trends
        self.whitener, self.null_space = factorise(gram_matrix(design, context), context)
        self.dependent: Flags = sum_of_squares(self.null_space.T) > 1e-6
        rank = design.shape[1] - self.null_space.shape[1]
        self.degrees_of_freedom = len(design) - rank - trends.rank

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the Gram matrix."""
        return self.whitener.T @ self.whitener

    @cached_property
    def influence(self) -> Floats:
        """Shape (rows, predictors): each coefficient's change per unit of each row's response."""
        return self.design @ self.precision

    def project(self, responses: Floats) -> Projection:
        responses = self.trends.remove(responses.copy())
        whitened = whiten(self.whitener, self.design.T @ responses)
        coefficients = np.empty_like(whitened)
        for strip in blocks(len(whitened), TILE_WIDTH):
            coefficients[strip] = self.whitener[strip.start :, strip].T @ whitened[strip.start :]
        return Projection(responses, whitened, coefficients)

    def fit(self, responses: Floats) -> Fit:
        return self.finish(self.project(responses))

    def finish(self, projection: Projection) -> Fit:
        responses, whitened, coefficients = projection
        return Fit(
            coefficients,
            sum_of_squares(responses) - sum_of_squares(whitened),
            self.degrees_of_freedom,
            lambda rows: responses[rows] - self.design[rows] @ coefficients,
        )


class _Adjusted(NamedTuple):
    """A projection without the absent rows.

    Leaving a row out is the same as giving it a predictor of its own. `on_absent` holds the
    coordinates along those, net of the shared predictors.
    """

    responses: Floats
    whitened: Floats
    on_absent: Floats
    coefficients: Floats

    def residual_products(self, other: _Adjusted) -> Floats:
        explained = self.whitened.T @ other.whitened + self.on_absent.T @ other.on_absent
        return self.responses.T @ other.responses - explained


class AdjustedRegression:
    """A shared regression, with predictors added and rows left out for one response.

    Both are low-rank changes to the shared factorisation (the Woodbury identity, and the
    Frisch-Waugh theorem), so the result is exact and costs far less than a new one. What is
    projected for it, `own` included, must be zero wherever it is not `observed`.

    Attributes:
        extra_spread: Shape (shared predictors, rank). The coefficients' covariance, per unit of
            noise, is the shared one plus this matrix times its transpose.
    """

    def __init__(self, shared: Regression, observed: Flags, own: Projection | None = None) -> None:
        self._shared, self._observed = shared, observed
        self._absent = np.flatnonzero(~observed)
        self._absent_design = shared.design[self._absent]
        self._removal_axes, self._removal_spread, lost_rank = self._row_removal()
        self.extra_spread = self._removal_spread
        self.degrees_of_freedom = shared.degrees_of_freedom - len(self._absent) + lost_rank
        self._own = None
        if own is not None:
            adjusted = self._adjust(own)
            variances, axes = np.linalg.eigh(adjusted.residual_products(adjusted))
            distinct = variances > EXACT * len(observed)
            axes = axes[:, distinct] / np.sqrt(variances[distinct])
            self._own = _Adjusted(*(part @ axes for part in adjusted))
            self.extra_spread = np.hstack([self._removal_spread, self._own.coefficients])
            self.degrees_of_freedom -= int(distinct.sum())

    def _row_removal(self) -> tuple[Floats, Floats, int]:
        """Factor the hat matrix among the absent rows, in no more dimensions than it spans."""
        shared, design = self._shared, self._absent_design
        if not self._absent.size:
            return np.zeros((0, 0)), design.T, 0
        trends = shared.trends.at(self._absent)
        if len(design) > design.shape[1] + trends.shape[1]:
            basis = np.hstack([design @ shared.whitener.T, trends])
            lost_share, turn = np.linalg.eigh(basis.T @ basis)
            spanned = lost_share > 1e-14
            axes = basis @ (turn[:, spanned] / np.sqrt(lost_share[spanned]))
            kept_share = 1 - lost_share[spanned]
            spread = shared.precision @ (design.T @ axes)
        else:
            influence = shared.influence[self._absent]
            kept = np.eye(len(design)) - influence @ design.T - trends @ trends.T
            whitener = whitener_of(kept, np.full(len(kept), 100 * _LOST), Context())
            if whitener is not None:
                return whitener.T, (whitener @ influence).T, 0
            kept_share, axes = np.linalg.eigh(kept)
            spread = influence.T @ axes
        # A direction that only absent rows inform, such as the offset of a series that the
        # response lacks, costs no degree of freedom. Its coefficient gets a vast variance.
        scale = 1 / np.sqrt(np.maximum(kept_share, _LOST))
        return axes * scale, spread * scale, int((kept_share < _LOST).sum())

    def _adjust(self, projection: Projection) -> _Adjusted:
        responses, whitened, coefficients = projection
        direct = responses[self._absent] - self._absent_design @ coefficients
        on_absent = self._removal_axes.T @ direct
        return _Adjusted(
            responses, whitened, on_absent, coefficients - self._removal_spread @ on_absent
        )

    def fit(self, responses: Floats) -> Fit:
        return self.finish(self._shared.project(responses * self._observed[:, None]))

    def finish(self, projection: Projection) -> Fit:
        fit = self._adjust(projection)
        if self._own is not None:
            shares = self._own.residual_products(fit)
            fit = _Adjusted(
                *(part - own @ shares for part, own in zip(fit, self._own, strict=True))
            )
        total, *explained = map(sum_of_squares, (fit.responses, fit.whitened, fit.on_absent))

        def residuals(rows: slice) -> Floats:
            # The absent rows take the values that leave them no residual.
            shifts = np.zeros(fit.responses.shape)
            shifts[self._absent] = self._removal_axes @ fit.on_absent
            responses = (fit.responses - self._shared.trends.remove(shifts))[rows]
            rest = responses - self._shared.design[rows] @ fit.coefficients
            result: Floats = rest * self._observed[rows, None]
            return result

        return Fit(fit.coefficients, total - sum(explained), self.degrees_of_freedom, residuals)

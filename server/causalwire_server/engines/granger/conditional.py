"""Conditional Granger statistics for all pairs, from one factorisation.

Dropping a source's lags from a regression raises its residual sum of squares by b' V^-1 b, where b
holds their coefficients and V their block of the inverse Gram matrix. No reduced model is fitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.curves import RADIAL_COUNT, shapes_of
from causalwire_server.engines.granger import tails
from causalwire_server.engines.granger.columns import PairTests
from causalwire_server.engines.granger.drift import drift_inflation
from causalwire_server.engines.granger.plan import Plan, is_source
from causalwire_server.engines.holes import calibrate
from causalwire_server.engines.lagging import lagged
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.regression import (
    EXACT,
    AdjustedRegression,
    Fit,
    Regression,
)
from causalwire_server.engines.scaling import sum_of_squares

_TARGETS_PER_BLOCK = 256
_CALIBRATION_ROUNDS = 2
# Diagnostics read the latest rows only, since all residuals would cost as much as the fit.
DIAGNOSED_ROWS = slice(-1000, None)


@dataclass(frozen=True)
class Statistics(PairTests):
    """With more on each fit.

    Attributes:
        residuals: Shape (diagnosed rows, targets). Zero where the target is missing.
        is_monotone: Whether a pair's most significant term is a straight line.
    """

    residuals: Floats
    is_monotone: Flags


class Equation(NamedTuple):
    """A regression, its usable rows, and each source's coefficient covariance and its whitener."""

    model: Regression | AdjustedRegression
    observed: Flags
    covariance: Floats
    whitening: Floats


class ConditionalTests:
    """Tests each source against each target, given the target's past and all other sources'."""

    def __init__(
        self, problem: Problem, filled: Floats, observed: Flags, plan: Plan, context: Context
    ) -> None:
        self._problem, self._filled, self._observed, self._plan = problem, filled, observed, plan
        self._context = context
        self._is_source = is_source(problem)
        self._variables_by_term = [problem.sources] * plan.terms
        self._variables_by_term += [plan.padded] * (plan.terms // plan.lags)
        self.shared = self._shared_regression()
        self._covariance = self._by_source_covariance(self.shared.whitener.T)
        self._whitening = _inverse_factor(self._covariance)
        if plan.tails is not None:
            directions = self._whitening @ self.by_source(self.shared.influence.T)
            self._row_weights = (directions**2).reshape(-1, len(plan.rows)).T

    def _shared_regression(self) -> Regression:
        rows, trends = self._plan.rows, self._plan.trends
        by_lag = [self._problem.sources] * self._plan.lags + [self._plan.padded] * bool(
            self._plan.padded.size
        )
        design = trends.remove(lagged(self._filled, rows, by_lag))
        shared = Regression(design, trends, self._context)
        if not self._observed[:, self._problem.sources].all():
            holes = lagged(~self._observed, rows, by_lag)
            for _ in range(_CALIBRATION_ROUNDS):
                calibrate(design, holes, shared.precision, self._context)
                shared = Regression(trends.remove(design), trends, self._context)
        if not self._plan.curved:
            return shared
        lines, padding = np.hsplit(design, [self._plan.lags * len(self._problem.sources)])
        design = np.hstack([lines, _bends(lines), padding, _bends(padding)])
        return Regression(trends.remove(design), trends, self._context)

    def notes(self) -> Iterator[Note]:
        if self.shared.dependent.any():
            yield Note(
                "EXACT_COPIES",
                f"{self._names_behind(self.shared.dependent)} are exact multiples, sums or lagged "
                "copies of each other. Any effect that cannot be told apart is shared among them.",
            )

    def run(self) -> Statistics:
        """Test all targets: in blocks where they can share the regression as it is."""
        targets = self._problem.targets
        plain = self._is_plain(targets)
        sharing, apart = np.flatnonzero(plain), np.flatnonzero(~plain)
        groups: list[list[Indices]] = [
            [sharing[block]] for block in blocks(len(sharing), _TARGETS_PER_BLOCK)
        ]
        groups += [list(apart[block, None]) for block in blocks(len(apart), 16)]
        groups = [group for group in groups if group and group[0].size]

        shape = self._problem.allowed.shape
        result = Statistics(
            np.empty(shape),
            np.empty(shape),
            np.empty(shape, np.int32),
            np.empty(shape),
            np.empty(len(targets), np.int64),
            np.empty((len(self._plan.rows[DIAGNOSED_ROWS]), len(targets))),
            np.empty(shape, bool),
        )

        def test_group(group: list[Indices]) -> list[Statistics]:
            return [self._test(targets[each], bool(plain[each[0]])) for each in group]

        def collect(group: list[Indices], parts: list[Statistics]) -> None:
            for positions, part in zip(group, parts, strict=True):
                for name, whole in vars(result).items():
                    whole[..., positions] = getattr(part, name)

        self._context.fold("Testing targets", test_group, groups, collect)
        return result

    def equations(self, variables: Indices) -> Iterator[tuple[Indices, Equation]]:
        """The regressions of some variables, each with the positions of those that share it."""
        plain = self._is_plain(variables)
        if plain.any():
            yield np.flatnonzero(plain), self._equation(variables[plain], True)
        for position in np.flatnonzero(~plain)[:, None]:
            yield position, self._equation(variables[position], False)

    def _is_plain(self, variables: Indices) -> Flags:
        plain: Flags = (self._is_source & self._observed[self._plan.rows].all(axis=0))[variables]
        return plain

    def _equation(self, targets: Indices, plain: bool) -> Equation:
        plan = self._plan
        if plain:
            everywhere = np.ones(len(plan.rows), bool)
            return Equation(self.shared, everywhere, self._covariance, self._whitening)
        observed = usable_rows(self._observed, self._is_source, plan, targets)[:, 0]
        own_lags = [] if self._is_source[targets[0]] else [targets] * plan.depth
        model = AdjustedRegression(self.shared, observed, lagged(self._filled, plan.rows, own_lags))
        covariance = self._covariance + self._by_source_covariance(model.extra_spread)
        return Equation(model, observed, covariance, _inverse_factor(covariance))

    def _test(self, targets: Indices, plain: bool) -> Statistics:
        plan = self._plan
        responses = self._filled.take(targets, axis=1)[plan.rows]
        model, observed, covariance, whitening = self._equation(targets, plain)
        fit = model.fit(responses)
        if (exact := fit.residual_squares <= EXACT * observed.sum()).any():
            causes = self._names_behind(np.abs(fit.coefficients[:, exact.argmax()]) > 1e-4)
            raise InvalidInput(
                f"Variable {self._problem.names[targets[exact.argmax()]]!r} is an exact function "
                f"of the past of {causes or 'itself'}, such as a lagged copy, so it has no "
                "noise to test against. Remove it.",
                "REDUNDANT_VARIABLE",
            )

        def gains_of(fit: Fit) -> Floats:
            """Shape (sources, lags, targets): independent parts of the relative rise in error."""
            whitened = whitening @ self.by_source(fit.coefficients)
            return whitened**2 / np.maximum(fit.residual_squares, EXACT)

        gains = gains_of(fit)
        f_statistic = gains.mean(axis=1)
        if plan.tails is not None:
            # An edge must pass with the outliers, and without them. The second test is blind to
            # outliers that coincide by chance, and the first to the bias that clipping brings.
            outliers, innovations = (part.take(targets, axis=1)[plan.rows] for part in plan.tails)
            inflation = tails.variance_inflation(self._row_weights, innovations)
            clipped = gains_of(model.fit(responses - outliers)) / inflation.reshape(gains.shape)
            # Clipping hides a stretch of loud noise, so the first test allows for that itself.
            loudness = tails.variance_inflation(
                self._row_weights, tails.local_size(innovations + outliers)
            )
            unclipped = gains / loudness.reshape(gains.shape)
            f_statistic = np.minimum(unclipped.mean(axis=1), clipped.mean(axis=1))
        if plan.drift is not None:
            sources = self._problem.sources
            f_statistic /= drift_inflation(plan.drift[:, sources], plan.drift[:, targets])

        coefficients = self.by_source(fit.coefficients)
        significance = coefficients**2 / np.einsum("sll->sl", covariance)[:, :, None]
        strongest = significance.argmax(axis=1, keepdims=True)
        return Statistics(
            f_statistic * fit.degrees_of_freedom / plan.shrinkage[:, None],
            np.log1p(gains.sum(axis=1)),
            strongest[:, 0] % plan.lags + 1,
            np.take_along_axis(coefficients, strongest, axis=1)[:, 0],
            np.full(len(targets), fit.degrees_of_freedom),
            fit.residuals(DIAGNOSED_ROWS),
            strongest[:, 0] < plan.lags,
        )

    def by_source(self, by_predictor: Floats) -> Floats:
        """From shape (predictors, ...) to (sources, tested terms, ...)."""
        terms, sources = self._plan.terms, len(self._problem.sources)
        tested = by_predictor[: terms * sources]
        return tested.reshape(terms, sources, by_predictor.shape[1]).transpose(1, 0, 2)

    def _by_source_covariance(self, spread: Floats) -> Floats:
        """Each source's block of `spread @ spread.T`."""
        by_source = self.by_source(spread)
        result: Floats = np.einsum("sar,sbr->sab", by_source, by_source)
        return result

    def _names_behind(self, predictors: Flags) -> str:
        return self._problem.listing(np.unique(np.concatenate(self._variables_by_term)[predictors]))


def usable_rows(observed: Flags, is_source: Flags, plan: Plan, variables: Indices) -> Flags:
    """Shape (plan rows, variables): where each can be a response.

    A source's missing lags are filled in the shared design. Any other variable needs its own.
    """
    chosen = observed[:, variables]
    usable: Flags = chosen[plan.rows]
    for lag in range(1, plan.depth + 1):
        usable &= chosen[plan.rows - lag] | is_source[variables]
    return usable


def _bends(lines: Floats) -> Floats:
    """What each column's radial basis functions add to it and to each other: all first ones first.

    They are scaled as the column is, so that the coefficients compare. One that adds nothing, as
    for a variable with two values, is zero.
    """
    earlier, squares = [lines], sum_of_squares(lines) + EXACT
    radial = shapes_of(lines, curved=True)[..., 1 : 1 + RADIAL_COUNT]
    # The central function is the likeliest shape of a link, so it goes first.
    for bend in np.roll(radial, -(RADIAL_COUNT // 2), axis=2).transpose(2, 0, 1).copy():
        for other in earlier:
            bend -= other * np.einsum("tv,tv->v", other, bend) / squares
        left = sum_of_squares(bend) / squares
        earlier.append(bend / np.sqrt(np.where(left > 1e-6, left, np.inf)))
    return np.hstack(earlier[1:])


def _inverse_factor(covariance: Floats) -> Floats:
    return np.linalg.inv(np.linalg.cholesky(covariance))

"""Conditional Granger statistics for all pairs, from one factorisation.

Dropping a source's lags from a regression raises its residual sum of squares by b' V^-1 b, where b
holds their coefficients and V their block of the inverse Gram matrix. No reduced model is fitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalwire.notes import Note
from causalwire_server.engines.context import Context, target_blocks
from causalwire_server.engines.copies import lagged_copy_refusal
from causalwire_server.engines.curves import bends_of
from causalwire_server.engines.factoring import EXACT, product, whiteners_of
from causalwire_server.engines.granger import tails
from causalwire_server.engines.granger.columns import PairTests
from causalwire_server.engines.granger.drift import drift_inflation
from causalwire_server.engines.granger.plan import Plan
from causalwire_server.engines.holes import calibrate
from causalwire_server.engines.lagging import lagged, rows_of
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.regression import AdjustedRegression, Fit, Regression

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


class _Estimates(NamedTuple):
    """Arrays have the targets on their last axis, after (sources, terms) unless said otherwise.

    Attributes:
        gains: Shape (fits, sources, terms, targets): independent parts of the relative rise in
            error. Under heavy tails, a second fit is to the response without its outliers.
        significance: Each coefficient's square over its variance, per unit of noise.
        degrees_of_freedom, residuals: As in `Statistics`.
    """

    coefficients: Floats
    gains: Floats
    significance: Floats
    degrees_of_freedom: Indices
    residuals: Floats


class ConditionalTests:
    """Tests each source against each target, given the target's past and all other sources'."""

    def __init__(
        self, problem: Problem, filled: Floats, observed: Flags, plan: Plan, context: Context
    ) -> None:
        self._problem, self._filled, self._observed, self._plan = problem, filled, observed, plan
        self._context = context
        self._is_plain = problem.is_source & rows_of(observed, plan.rows).all(axis=0)
        self.shared = self._shared_regression()
        self._covariance = self._by_source_covariance(self.shared.whitener.T)
        self._whitening = whiteners_of(self._covariance)
        if plan.tails is not None:
            self._row_weights = self._weights_of_rows()

    def _shared_regression(self) -> Regression:
        plan, sources = self._plan, self._problem.sources
        by_lag = plan.variables_by_lag(sources)
        design = plan.trends.lagged(self._filled, plan.rows, by_lag, self._context)
        if not self._observed.all():
            holes = lagged(~self._observed, plan.rows, by_lag)
            calibrate(design, holes, plan.trends, self._context)
        if plan.shapes > 1:
            lines, padding = np.hsplit(design, [plan.lags * len(sources)])
            bends = (bends_of(each, self._context) for each in (lines, padding))
            design = plan.trends.remove(np.hstack([lines, next(bends), padding, next(bends)]))
        return Regression(design, plan.trends, self._context)

    def _weights_of_rows(self) -> Floats:
        """Shape (rows, sources x terms): how much each row informs each whitened coefficient."""
        design = self.shared.design
        directions = (self._whitening @ self.by_source(self.shared.precision)).reshape(
            -1, design.shape[1]
        )
        weights = product(design, directions.T, self._context)
        weights *= weights
        return weights

    def notes(self) -> Iterator[Note]:
        if self.shared.dependent.any():
            yield Note(
                "EXACT_COPIES",
                f"{self._problem.listing(self._behind(self.shared.dependent))} are exact "
                "multiples, sums or lagged copies of each other. Any effect that cannot be told "
                "apart is shared among them.",
            )

    def run(self) -> Statistics:
        shape = self._problem.allowed.shape
        result = Statistics(
            np.empty(shape),
            np.empty(shape),
            np.empty(shape, np.int32),
            np.empty(shape),
            np.empty(shape[1], np.int64),
            np.empty((len(self._plan.rows[DIAGNOSED_ROWS]), shape[1])),
            np.empty(shape, bool),
        )

        def collect(block: slice, part: Statistics) -> None:
            for name, whole in vars(result).items():
                whole[..., block] = getattr(part, name)

        self._context.fold("Testing targets", self._test, target_blocks(shape[1]), collect)
        return result

    def equations(self, variables: Indices) -> Iterator[tuple[slice, Equation]]:
        """The regressions of some variables, each with the run of those that share it."""
        plan, is_source = self._plan, self._problem.is_source
        plain = Equation(
            self.shared, np.ones(len(plan.rows), bool), self._covariance, self._whitening
        )
        if (is_plain := self._is_plain[variables]).all():
            yield slice(0, len(variables)), plain
            return
        usable = plan.usable_rows(self._observed, is_source, variables)
        outside = ~is_source[variables]
        # The own past of those that are no source: all their first lags, then their second, ...
        past = lagged(self._filled, plan.rows, [variables[outside]] * plan.depth)
        own = self.shared.project(past * np.tile(usable[:, outside], plan.depth))
        places, stride = outside.cumsum() - 1, int(outside.sum())
        for position, observed in enumerate(usable.T):
            equation = plain
            if not is_plain[position]:
                lags = own.of(slice(places[position], None, stride)) if outside[position] else None
                model = AdjustedRegression(self.shared, observed, lags)
                covariance = self._covariance + self._by_source_covariance(model.extra_spread)
                equation = Equation(model, observed, covariance, whiteners_of(covariance))
            yield slice(position, position + 1), equation

    def _test(self, block: slice) -> Statistics:
        plan, targets = self._plan, self._problem.targets[block]

        def of_targets(values: Floats) -> Floats:
            return rows_of(values, plan.rows).take(targets, axis=1)

        responses = [of_targets(self._filled)]
        if plan.tails is not None:
            outliers, innovations = map(of_targets, plan.tails)
            responses.append(responses[0] - outliers)
        estimates = self._estimate(targets, responses)

        gains = estimates.gains[0]
        f_statistic = gains.mean(axis=1)
        if plan.tails is not None:
            inflations = (
                tails.variance_inflation(self._row_weights, noise).reshape(gains.shape)
                for noise in (tails.local_size(innovations + outliers), innovations)
            )
            f_statistic = tails.cautious_gain(estimates.gains, *inflations)
        if plan.drift is not None:
            sources = self._problem.sources
            f_statistic /= drift_inflation(plan.drift[:, sources], plan.drift[:, targets])

        strongest = estimates.significance.argmax(axis=1, keepdims=True)
        return Statistics(
            f_statistic * estimates.degrees_of_freedom / plan.shrinkage[:, None],
            np.log1p(gains.sum(axis=1)),
            strongest[:, 0] % plan.lags + 1,
            np.take_along_axis(estimates.coefficients, strongest, axis=1)[:, 0],
            estimates.degrees_of_freedom,
            estimates.residuals,
            strongest[:, 0] < plan.lags,
        )

    def _estimate(self, targets: Indices, responses: list[Floats]) -> _Estimates:
        if not self._is_plain[targets].all():
            usable = self._plan.usable_rows(self._observed, self._problem.is_source, targets)
            responses = [each * usable for each in responses]
        projections, parts = [self.shared.project(each) for each in responses], []
        for run, (model, observed, covariance, whitening) in self.equations(targets):
            self._context.check()
            fits = [model.finish(each.of(run)) for each in projections]
            self._require_noise(targets[run], fits[0], int(observed.sum()))
            coefficients = self.by_source(fits[0].coefficients)
            gains = [
                (whitening @ self.by_source(fit.coefficients)) ** 2
                / np.maximum(fit.residual_squares, EXACT)
                for fit in fits
            ]
            parts.append(
                _Estimates(
                    coefficients,
                    np.array(gains),
                    coefficients**2 / np.einsum("sll->sl", covariance)[:, :, None],
                    np.full(coefficients.shape[2], model.degrees_of_freedom),
                    fits[0].residuals(DIAGNOSED_ROWS),
                )
            )
        if len(parts) == 1:
            return parts[0]
        return _Estimates(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def _require_noise(self, targets: Indices, fit: Fit, row_count: int) -> None:
        if (exact := fit.residual_squares <= EXACT * row_count).any():
            causes = self._behind(np.abs(fit.coefficients[:, exact.argmax()]) > 1e-4)
            raise lagged_copy_refusal(self._problem, targets[exact.argmax()], causes)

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

    def _behind(self, predictors: Flags) -> Indices:
        """The variables whose lags some predictors are."""
        plan = self._plan
        by_term = [self._problem.sources] * plan.terms + [plan.padded] * plan.shapes
        return np.unique(np.concatenate(by_term)[predictors])

"""One condition's estimates of every source's effect on a target, with their uncertainty."""

from dataclasses import dataclass

import numpy as np

from causalwire_server.engines.autoregressions import Autoregressions
from causalwire_server.engines.context import Context
from causalwire_server.engines.difference.background import memory_beside
from causalwire_server.engines.difference.levelling import Levelled
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.granger import tails
from causalwire_server.engines.holes import calibrate
from causalwire_server.engines.lagging import lagged
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.regression import AdjustedRegression, Regression

# Set by simulation: a persistent source's estimates vary more than least squares says.
_HARMLESS_MEMORY, _HARMLESS_BIAS = 0.5, 0.04
_INFLATION_PER_LOAD, _INFLATION_PER_BIAS, _MOST_INFLATION = 1.8, 1.7, 2.8
# Parents that screening misses leave the noise autocorrelated.
_INFLATION_OF_SCREENING = 0.08
# Means by time point leave fewer independent series, on which the biases weigh more.
_INFLATION_OF_TIME_POINTS = 0.08
_VAST = 1e8


@dataclass(frozen=True)
class Effects:
    """Each source's lagged effects on one target.

    Attributes:
        coefficients: Shape (sources, lags).
        covariance: Shape (sources, lags, lags).
        freedom: Shape (sources,): the degrees of freedom of that covariance.
    """

    coefficients: Floats
    covariance: Floats
    freedom: Floats

    def times(self, factors: Floats) -> Effects:
        """In other units, with one factor for each source."""
        covariance = self.covariance * factors[:, None, None] ** 2
        return Effects(self.coefficients * factors[:, None], covariance, self.freedom)

    def f_statistic(self) -> Floats:
        """Wald's test that all of a source's coefficients are zero."""
        weighted = solve_each(self.covariance, self.coefficients[..., None])[..., 0]
        result: Floats = np.maximum((self.coefficients * weighted).mean(axis=1), 0)
        return result

    def evidence(self) -> Floats:
        """The same test as a likelihood ratio, which is near chi-squared on few rows too."""
        lags = self.coefficients.shape[1]
        ratio = np.log1p(lags * self.f_statistic() / self.freedom)
        result: Floats = (self.freedom + lags / 2 - 1) * ratio
        return result


def solve_each(matrices: Floats, right: Floats) -> Floats:
    """A stack of linear systems. With one lag, dividing is many times faster."""
    if matrices.shape[1] == 1:
        return right / matrices
    return np.asarray(np.linalg.solve(matrices, right), np.float64)


class Condition:
    """The lagged values of one condition.

    Args:
        units: Multiplies each variable, to bring it to the scale that both conditions share.
        joint: Whether every target is regressed on all sources, rather than on a few.
    """

    def __init__(
        self,
        levelled: Levelled,
        units: Floats,
        lags: int,
        *,
        joint: bool,
        guarded: bool,
        context: Context,
    ) -> None:
        samples, screening = levelled.samples, levelled.samples.screening
        self.sources, self.lags = samples.problem.sources, lags
        rows = samples.timeline.rows(lags)
        self._trends = levelled.background.on(samples.timeline, rows)
        values = np.where(samples.observed, samples.filled, 0) * units
        everything = [np.arange(len(units))] * lags
        self._responses, self._past = values[rows], lagged(values, rows, everything)
        self._trends.remove(self._past)
        holes = lagged(~samples.observed, rows, everything)

        self.shared = self._regress_on_sources(holes, context) if joint else None
        # Only the joint regression can estimate a target's missing past from the other variables.
        own_holes = np.asarray(holes.reshape(len(rows), lags, -1).any(axis=1))
        own_holes[:, self.sources] &= not joint
        self.usable = samples.observed[rows] & ~own_holes
        self._candidates = self._past[:, self._columns(self.sources)]
        models = Autoregressions(samples.filled, samples.observed, samples.timeline)
        memory = memory_beside(levelled.background, models, samples.timeline)[self.sources]
        # Estimates of memory are rough, and the lowest of them are too low.
        memory = np.maximum(memory, np.median(memory))
        self._memory = guarded * np.maximum(memory - _HARMLESS_MEMORY, 0)
        self._bias = guarded * levelled.bias(rows)
        self._by_time_point = levelled.background.by_time_point
        self._tails = None
        if guarded and screening.heavy_tailed.any():
            innovations = screening.innovations * units
            split = tails.split_outliers(innovations)
            self._tails = [part[rows] for part in (*split, tails.local_size(innovations))]

    @property
    def has_heavy_tails(self) -> bool:
        return self._tails is not None

    def _columns(self, variables: Indices) -> Indices:
        """Where some variables' lags are, with each variable's side by side."""
        return np.ravel(variables[:, None] + self._responses.shape[1] * np.arange(self.lags))

    def _regress_on_sources(self, holes: Flags, context: Context) -> Regression:
        columns = self._columns(self.sources)
        design = self._past[:, columns]
        calibrate(design, holes[:, columns], self._trends, context)
        return Regression(design, self._trends, context)

    def _model(
        self, target: int, parents: Indices
    ) -> tuple[Regression, Regression | AdjustedRegression]:
        """The regression on `parents`, and the same with the target's own past and rows."""
        own = np.array([target])
        base = self.shared
        if base is None:
            design = self._past[:, self._columns(np.append(self.sources[parents], target))]
            base, own = Regression(design, self._trends, Context()), own[:0]
        elif target in self.sources:
            own = own[:0]
        if not own.size and self.usable[:, target].all():
            return base, base
        usable = self.usable[:, target]
        past = self._past[:, self._columns(own)] * usable[:, None]
        return base, AdjustedRegression(base, usable, base.project(past) if own.size else None)

    def noise(self, target: int, parents: Indices) -> tuple[float, int]:
        """The target's residual variance, and its degrees of freedom."""
        fit = self._model(target, parents)[1].fit(self._responses[:, [target]])
        return fit.residual_squares[0] / max(fit.degrees_of_freedom, 1), fit.degrees_of_freedom

    def effects(self, target: int, parents: Indices) -> list[Effects]:
        """Each source's effect, given the target's past and `parents`, which index the sources.

        Under heavy tails there is a second estimate, with the target's outliers clipped.
        """
        base, model = self._model(target, parents)
        responses = self._responses[:, [target]]
        if self._tails is not None:
            responses = np.hstack([responses, responses - self._tails[0][:, [target]]])
        fit = model.fit(responses)
        count, lags, given = len(self.sources), self.lags, len(parents) * self.lags
        squares = np.tile(fit.residual_squares, (count, 1))
        freedom = np.full(count, float(fit.degrees_of_freedom))

        # A parent's coefficients are read from the fit. Any other source is added to it alone,
        # by the Frisch-Waugh theorem.
        if self.shared is None:
            news = model.fit(self._candidates).residuals(slice(None)).T.reshape(count, lags, -1)
            gram = np.einsum("sar,sbr->sab", news, news) + np.eye(lags) / _VAST
            spread = solve_each(gram, np.broadcast_to(np.eye(lags), gram.shape))
            cross = news @ fit.residuals(slice(None))
            coefficients = spread @ cross
            squares -= (coefficients * cross).sum(axis=1)
            freedom -= lags
            squares[parents], freedom[parents] = fit.residual_squares, fit.degrees_of_freedom
        else:
            spread = np.empty((count, lags, lags))
            coefficients = np.empty((count, lags, responses.shape[1]))
        if given:
            factor = base.whitener.T
            if isinstance(model, AdjustedRegression):
                factor = np.hstack([factor, model.extra_spread])
            factor = factor[:given].reshape(len(parents), lags, -1)
            spread[parents] = np.einsum("sar,sbr->sab", factor, factor)
            coefficients[parents] = fit.coefficients[:given].reshape(len(parents), lags, -1)

        freedom = np.maximum(freedom, 1)
        variances = np.maximum(squares, EXACT) / freedom[:, None]
        load = base.design.shape[1] / len(responses) + 2 * self._bias
        inflation = 1 + _INFLATION_PER_BIAS * max(self._bias - _HARMLESS_BIAS, 0)
        inflation += _INFLATION_OF_SCREENING * (self.shared is None)
        inflation += _INFLATION_OF_TIME_POINTS * self._by_time_point
        variances *= np.minimum(
            inflation + _INFLATION_PER_LOAD * load * self._memory[:, None], _MOST_INFLATION
        )
        if self._tails is not None:
            influence = np.empty((count, lags, len(responses))) if self.shared else news
            influence[parents] = base.influence.T[:given].reshape(
                len(parents), lags, len(responses)
            )
            sizes = np.hstack([self._tails[2][:, [target]], self._tails[1][:, [target]]])
            variances *= tails.variance_inflation((influence**2).sum(axis=1).T, sizes)
        return [
            Effects(coefficients[..., index], spread * variances[:, index, None, None], freedom)
            for index in range(responses.shape[1])
        ]

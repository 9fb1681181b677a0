"""Intervals for each pair's strength, by inverting a test on simulations of the fitted model.

The statistic is log(1 + gain), and the gain is the squared length of the source's whitened
coefficients. In a simulation those split into a known signal and an error. Rescaling the signal
gives the gain that any other true strength would have shown, zero included, so one set of
simulations tests every candidate. The interval holds the candidates that pass.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from causalwire.errors import InvalidInput, LimitExceeded
from causalwire.graph import Columns
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.granger.autoregression import Autoregression
from causalwire_server.engines.granger.conditional import ConditionalTests
from causalwire_server.engines.granger.plan import Plan
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Flags, Floats, Problem

_MISS_RATE = 0.05
_FEWEST_DRAWS = 40
_MOST_PAIR_DRAWS, _MOST_ROW_DRAWS, _MOST_CELL_DRAWS = 5 * 10**6, 10**7, 5 * 10**8
_DRAWS_PER_BLOCK, _CELLS_PER_BLOCK = 50, 2**22
_HALVINGS, _LARGEST_STRENGTH = 24, 36.0
_TINY = 1e-100


def require_feasible(problem: Problem, plan: Plan, draws: int) -> None:
    if draws < _FEWEST_DRAWS:
        raise InvalidInput(
            f"bootstrap must be at least {_FEWEST_DRAWS} to place the ends of a 95% interval, and "
            f"is {draws}. Try 200.",
            "INVALID_OPTION",
        )
    for what, count, most in [
        ("pairs", problem.allowed.size, _MOST_PAIR_DRAWS),
        ("rows", len(plan.rows), _MOST_ROW_DRAWS),
        ("rows x variables x lags", problem.values.size * plan.depth, _MOST_CELL_DRAWS),
    ]:
        if draws * count > most:
            raise LimitExceeded(
                f"bootstrap x {what} may be up to {most:,}, and is {draws * count:,}. "
                "Lower bootstrap, or give less data."
            )


class Replicas:
    """Data sets from the fitted model, with the real one's series, holes and regression."""

    def __init__(
        self,
        problem: Problem,
        filled: Floats,
        observed: Flags,
        timeline: Timeline,
        plan: Plan,
        model: Autoregression,
    ) -> None:
        self._problem, self._filled, self._observed = problem, filled, observed
        self._timeline, self._model = timeline, model
        self._uneven = plan.tails is not None
        self._plan = replace(plan, tails=None, drift=None)
        tested = model.coefficients[: plan.lags, problem.sources][:, :, problem.targets]
        self._truth = tested.transpose(1, 0, 2)

    def intervals(self, strength: Floats, draws: int, context: Context) -> Columns:
        """The columns `ci_low` and `ci_high`, for strengths of shape (sources, targets)."""
        terms = np.empty((4, draws, *strength.shape))

        def collect(block: slice, simulated: Floats) -> None:
            terms[:, block] = simulated

        per_block = min(_DRAWS_PER_BLOCK, _CELLS_PER_BLOCK // self._filled.size)
        simulate = partial(self._simulate, Context(stop=context.stop))
        context.fold("Simulating the fitted model", simulate, blocks(draws, per_block), collect)
        ends = context.map_here(
            "Finding intervals",
            lambda part: _invert(terms[:, :, part], np.expm1(strength[part])),
            blocks(len(strength), 2**17 // (draws * strength.shape[1])),
        )
        low, high = (np.concatenate(end) for end in zip(*ends, strict=True))
        return {"ci_low": low, "ci_high": high}

    def _simulate(self, quiet: Context, draws: slice) -> Floats:
        """The `_terms` of some draws, along the second axis."""
        rng = np.random.default_rng([self._problem.seed, draws.start])
        noise = self._noise(rng, draws.stop - draws.start)
        terms = np.empty((4, len(noise), *self._problem.allowed.shape))
        for draw, values in enumerate(self._model.simulate(self._filled, self._plan.rows, noise)):
            terms[:, draw] = self._terms(values, quiet)
        return terms

    def _noise(self, rng: np.random.Generator, copies: int) -> Floats:
        residuals = self._model.residuals
        shape = (copies, len(residuals))
        if self._uneven:
            # Resampling would scatter a loud stretch, so each row stays put. Its random factor
            # has a square of mean and variance 1, like the number of times a row is resampled.
            factors = rng.choice([-1, 1], shape) * np.sqrt(rng.exponential(size=shape))
            noise: Floats = residuals * factors[:, :, None]
            return noise
        return residuals[rng.integers(len(residuals), size=shape)]

    def _terms(self, values: Floats, context: Context) -> Floats:
        """Error², error x signal, signal² and the model's true gain: (4, sources, targets)."""
        plan, observed = self._plan, self._observed
        holed = carried_forward(np.where(observed, values, np.nan), self._timeline)
        terms = self._split(holed, observed, plan, context)
        if plan.padded.size or not observed.all():
            # Holes and an untested lag both hide a part of the strength, which the truth includes.
            bare = replace(plan, padded=plan.padded[:0])
            terms[3] = self._split(values, np.ones_like(observed), bare, context)[3]
        return terms

    def _split(self, values: Floats, observed: Flags, plan: Plan, context: Context) -> Floats:
        targets = self._problem.targets
        tests = ConditionalTests(self._problem, values, observed, plan, context)
        terms = np.empty((4, *self._problem.allowed.shape))
        for positions, (model, _, _, whitening) in tests.equations(targets):
            fit = model.fit(values[:, targets[positions]][plan.rows])
            noise = np.sqrt(np.maximum(fit.residual_squares, EXACT))
            signal = whitening @ self._truth[:, :, positions] / noise
            error = whitening @ tests.by_source(fit.coefficients) / noise - signal
            # On average signal² is the true gain over this factor, from the Wishart distribution.
            factor = max(fit.degrees_of_freedom - 2, 1) / (fit.degrees_of_freedom + plan.lags)
            products = [error**2, error * signal, signal**2, factor * signal**2]
            terms[..., positions] = np.sum(products, axis=2)
        return terms


def _invert(terms: Floats, gain: Floats) -> tuple[Floats, Floats]:
    """The least and greatest strengths under which the observed gain is not extreme."""
    error, cross, signal, truth = terms
    true_gain, noise_floor = np.maximum(truth.mean(axis=0), _TINY), error.mean(axis=0)

    def simulated(strength: Floats) -> Floats:
        scale = np.sqrt(np.expm1(strength) / true_gain)
        gains: Floats = error + scale * (2 * cross + scale * signal)
        return gains

    def is_rare(as_extreme: Flags, rate: Floats) -> Flags:
        rare: Flags = as_extreme.sum(axis=0) + 1 <= rate * (len(error) + 1)
        return rare

    # A strength that is lost in the noise is never called too high, so the other tail gets the
    # whole miss rate. This keeps the level at 95% for absent edges, and no interval is empty.
    def rate_too_high(strength: Floats) -> Floats:
        return np.where(np.expm1(strength) > noise_floor, _MISS_RATE / 2, 0)

    def too_low(strength: Floats) -> Flags:
        return is_rare(simulated(strength) >= gain, _MISS_RATE - rate_too_high(strength))

    def not_too_high(strength: Floats) -> Flags:
        return ~is_rare(simulated(strength) <= gain, rate_too_high(strength))

    zero = np.zeros_like(gain)
    low = np.where(too_low(zero), _last(too_low, zero), 0)
    return low, _last(not_too_high, low)


def _last(holds: Callable[[Floats], Flags], start: Floats) -> Floats:
    """The strength past which a condition fails. Bisects the root, to resolve small strengths."""
    root, step = np.sqrt(start), np.sqrt(_LARGEST_STRENGTH)
    for _ in range(_HALVINGS):
        step /= 2
        root = root + step * holds((root + step) ** 2)
    last: Floats = np.maximum(root**2, start)
    return last

"""The regressions behind the conditional tests, put together as one model of all the variables."""

from dataclasses import dataclass

import numpy as np

from causalwire.errors import LimitExceeded
from causalwire.notes import Note
from causalwire_server.engines.context import Context
from causalwire_server.engines.granger.conditional import ConditionalTests
from causalwire_server.engines.granger.plan import Plan
from causalwire_server.engines.lagging import lagged
from causalwire_server.engines.problem import Floats, Indices, Problem
from causalwire_server.engines.regression import AdjustedRegression, Regression

_MOST_STATES = 1000
_LARGEST_ROOT = 0.999


@dataclass(frozen=True)
class Autoregression:
    """A stable linear model.

    Attributes:
        coefficients: Shape (lags, causes, effects), over all variables.
        residuals: Shape (rows, variables), scaled to the size of the noise.
        notes: What was done to the fit.
    """

    coefficients: Floats
    residuals: Floats
    notes: list[Note]

    def simulate(self, start: Floats, rows: Indices, noise: Floats) -> Floats:
        """Copies of `start` with `rows` generated afresh: shape (copies, all rows, variables).

        `noise` has shape (copies, rows, variables). Each unbroken run of rows sets out from the
        real values before it, so the copies have the data's series and gaps.
        """
        depth, size, _ = self.coefficients.shape
        values = np.repeat(start[None], len(noise), axis=0)
        values[:, rows] = noise
        stacked, lags = self.coefficients.reshape(-1, size), np.arange(1, depth + 1)
        # All runs advance together.
        age = rows - np.maximum.accumulate(np.where(np.diff(rows, prepend=-2) > 1, rows, 0))
        for now in np.split(rows[np.argsort(age)], np.bincount(age).cumsum()[:-1]):
            past = values.take(now[:, None] - lags, axis=1).reshape(-1, len(stacked))
            values[:, now] += (past @ stacked).reshape(len(values), len(now), size)
        return values


def require_narrow(problem: Problem, plan: Plan) -> None:
    if len(problem.names) * plan.depth > _MOST_STATES:
        raise LimitExceeded(
            f"bootstrap and frequencies take up to {_MOST_STATES:,} variables x lags, and this "
            f"model has {len(problem.names):,} x {plan.depth}. Give fewer variables or fewer lags."
        )


def fit_autoregression(
    problem: Problem, filled: Floats, plan: Plan, tests: ConditionalTests
) -> Autoregression:
    size, sources = len(problem.names), problem.is_source
    by_lag = plan.variables_by_lag(problem.sources)
    lags, causes = np.repeat(range(len(by_lag)), list(map(len, by_lag))), np.concatenate(by_lag)
    coefficients = np.zeros((plan.depth, size, size))
    residuals = np.zeros((len(plan.rows), size))
    modelled = np.union1d(problem.sources, problem.targets)
    for positions, (model, usable, _, _) in tests.equations(modelled):
        effects = modelled[positions]
        responses = filled[:, effects][plan.rows]
        fit = model.fit(responses)
        coefficients[lags[:, None], causes[:, None], effects] = fit.coefficients
        if not sources[effects[0]]:
            rest = responses - tests.shared.design @ fit.coefficients
            own = plan.trends.remove(lagged(filled, plan.rows, [effects] * plan.depth))
            alone = AdjustedRegression(Regression(own, plan.trends, Context()), usable)
            coefficients[:, effects, effects] = alone.fit(rest).coefficients
        known = fit.residuals(slice(None))[usable] * np.sqrt(usable.sum() / fit.degrees_of_freedom)
        # Whole rows are resampled, so a variable's holes borrow from its other residuals.
        residuals[np.ix_(usable, effects)] = known
        residuals[np.ix_(~usable, effects)] = np.resize(known, ((~usable).sum(), len(effects)))

    notes = []
    if (root := np.abs(np.linalg.eigvals(companion(coefficients))).max()) > _LARGEST_ROOT:
        coefficients *= (_LARGEST_ROOT / root) ** np.arange(1, plan.depth + 1)[:, None, None]
        text = (
            f"The fitted model does not settle (its largest root is {root:.4g}), so it was damped. "
            "Intervals and spectra that come from it are rough."
        )
        notes.append(Note("UNSTABLE_MODEL", text))
    return Autoregression(coefficients, residuals, notes)


def companion(coefficients: Floats) -> Floats:
    """The matrix that takes the stacked lags, latest first, one step on."""
    depth, size, _ = coefficients.shape
    matrix = np.eye(depth * size, k=-size)
    matrix[:size] = coefficients.reshape(-1, size).T
    return matrix

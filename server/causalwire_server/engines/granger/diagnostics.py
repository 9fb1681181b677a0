"""Notes on how well the data meet the test's assumptions."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc, ndtri

from causalwire.notes import Note
from causalwire_server.engines.lagging import Timeline, rows_of, starts_of
from causalwire_server.engines.problem import Floats, Indices, Problem
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.screening import Screening

# The chance, over all variables, of a note on residuals that are as assumed.
_LEVEL = 0.01
_AUTOCORRELATION_LAGS = 4
_MOST_VARIABLES_COMPARED = 2000
_NEARLY_ONE = 0.9999


def on_the_series(
    problem: Problem, timeline: Timeline, screening: Screening, guarded: bool
) -> Iterator[Note]:
    """Stationarity, trends, offsets and tails, and what was done about each."""

    def note(code: str, finding: str, remedy: str) -> Note:
        unguarded = "The textbook test does not allow for that, and may report false edges."
        return Note(code, f"{finding} {remedy if guarded else unguarded}")

    if screening.unit_root.any():
        yield note(
            "UNIT_ROOT",
            f"{problem.listing(screening.unit_root)} may not be stationary: the Dickey-Fuller test "
            "does not rule out a unit root.",
            "The tests allow for that.",
        )
    if screening.trending.any():
        degree = max(screening.own_degree, screening.shared_degree)
        shape = "A linear trend" if degree == 1 else f"A polynomial trend of degree {degree}"
        per_series = f", up to degree {screening.own_degree} for each series apart"
        yield note(
            "TREND",
            f"There is a trend in {problem.listing(screening.trending)}.",
            f"{shape} was removed from every variable{per_series * (screening.own_degree > 0)}.",
        )
    if guarded and len(starts_of(timeline.series)) > 1:
        yield Note(
            "OFFSETS",
            "Each series has its own offset, so differences in level between them make no edges."
            if screening.own_degree >= 0
            else "The series are too short for an offset each, so they share one.",
        )
    if screening.heavy_tailed.any():
        yield note(
            "HEAVY_TAILS",
            f"The noise in {problem.listing(screening.heavy_tailed)} is heavy-tailed or uneven.",
            "Outlying residuals were clipped, and the tests allow for unequal variance.",
        )


def on_the_residuals(problem: Problem, residuals: Floats, follows: Indices) -> Iterator[Note]:
    """Dependence that the model leaves. `follows` counts the residuals in step before each one."""
    unit = residuals / np.sqrt(np.maximum(sum_of_squares(residuals), 1e-300))

    portmanteau, lag_count = np.zeros(unit.shape[1]), 0
    for lag in range(1, _AUTOCORRELATION_LAGS + 1):
        earlier = (follows[lag:] >= lag).nonzero()[0]
        if len(earlier) < 0.8 * len(unit):
            break
        correlation = np.einsum("tv,tv->v", rows_of(unit[lag:], earlier), rows_of(unit, earlier))
        portmanteau, lag_count = portmanteau + correlation**2 * len(unit), lag
    correlated = chdtrc(max(lag_count, 1), portmanteau) < _LEVEL / len(portmanteau)
    if correlated.any():
        yield Note(
            "RESIDUAL_AUTOCORRELATION",
            f"The residuals of {problem.listing(problem.targets[correlated])} are autocorrelated "
            "(Box-Pierce test). More lags may fit better.",
        )

    if 1 < unit.shape[1] <= _MOST_VARIABLES_COMPARED:
        yield from _on_shared_noise(problem, unit)


def _on_shared_noise(problem: Problem, unit: Floats) -> Iterator[Note]:
    correlations = np.abs(unit.T @ unit)
    np.fill_diagonal(correlations, 0)
    strongest = correlations.max(axis=0)
    if (twins := strongest > _NEARLY_ONE).any() and len(unit) > 4 * len(problem.sources):
        yield Note(
            "NEAR_COPIES",
            f"{problem.listing(problem.targets[twins])} are almost exact multiples of each other, "
            "so the effects of each hide those of the others. Keep one of them.",
        )
    by_chance = -ndtri(_LEVEL / correlations.size) / np.sqrt(
        max(len(unit) - len(problem.sources), 1) / 2
    )
    if (together := ~twins & (strongest > max(by_chance, 0.3))).any():
        yield Note(
            "RESIDUAL_CORRELATION",
            f"The residuals of {problem.listing(problem.targets[together])} are correlated within "
            "a step. There may be a hidden common cause, or effects faster than the sampling.",
        )

"""The Granger engine, from samples to scored pairs."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, fdtrc

from causalwire.notes import Note, counted
from causalwire.options import Granger
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.discovery import q_values
from causalwire_server.engines.granger import diagnostics
from causalwire_server.engines.granger.conditional import (
    DIAGNOSED_ROWS,
    ConditionalTests,
    Statistics,
    usable_rows,
)
from causalwire_server.engines.granger.levelling import levelled, noiseless, screened
from causalwire_server.engines.granger.plan import Plan, is_source, make_plan, require_points
from causalwire_server.engines.lagging import Timeline, in_even_steps
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem, Scores
from causalwire_server.engines.scaling import is_constant, numbers_only
from causalwire_server.engines.twins import refuse_lagged_copies

_PAIRS_PER_BLOCK = 2**16


def run(problem: Problem, settings: Granger, context: Context) -> Scores:
    problem, timeline = in_even_steps(numbers_only(problem))
    lags = settings.lags or 1
    require_points(problem, lags, len(timeline.rows(lags)), lags * len(problem.sources) + 1)
    return _run_on_steps(problem, timeline, settings, context)


def _run_on_steps(
    problem: Problem, timeline: Timeline, settings: Granger, context: Context
) -> Scores:
    """Start over without any variable that turns out to be untestable."""
    samples = screened(problem, timeline)
    if (exact := noiseless(samples)).any():
        reason = "an offset, a trend or its own past predicts each exactly, leaving nothing to test"
        problem = problem.setting_aside(exact, "DETERMINISTIC_VARIABLE", reason)
        return _run_on_steps(problem, timeline, settings, context)

    samples = levelled(samples, guarded=not settings.textbook)
    filled, observed, screening = samples.filled, samples.observed, samples.screening
    plan = make_plan(samples.problem, filled, samples.timeline, screening, settings, context)
    if (scarce := _too_scarce(problem, filled, observed, plan)).any():
        reason = (
            f"too few values, or too few that differ, for a test of {counted(plan.lags, 'lag')}"
        )
        problem = problem.setting_aside(scarce, "SCARCE_VARIABLE", reason)
        return _run_on_steps(problem, timeline, settings, context)

    problem = samples.problem.noting(
        *plan.notes, *diagnostics.on_the_series(problem, timeline, screening, not settings.textbook)
    )
    follows = samples.timeline.history[plan.rows[DIAGNOSED_ROWS]] - plan.depth
    del samples, screening
    if not observed.all():
        text = (
            f"The data have {counted(int((~observed).sum()), 'missing value')}. A target loses "
            "only the rows where it is missing itself; a missing predictor is estimated from the "
            "others."
        )
        problem = problem.noting(Note("MISSING_VALUES", text))

    tests = ConditionalTests(problem, filled, observed, plan, context)
    problem, statistics = problem.noting(*tests.notes()), tests.run()
    del tests
    if not observed.all():
        strongest = statistics.log_variance_ratio.argmax(axis=0)
        lags = statistics.lag[strongest, np.arange(len(strongest))]
        refuse_lagged_copies(problem, timeline, problem.sources[strongest], lags)
    problem = problem.noting(*diagnostics.on_the_residuals(problem, statistics.residuals, follows))
    columns = _edge_columns(problem, statistics, plan.lags, context)
    return Scores(problem, replace(settings, lags=plan.lags), columns)


def _too_scarce(problem: Problem, filled: Floats, observed: Flags, plan: Plan) -> Flags:
    """The variables that have too few usable rows, or whose only changes fall outside them."""
    sources = is_source(problem)
    scarce = np.zeros(len(sources), bool)
    # Only a variable that repeats its values can be flat, and few do.
    repeating = np.flatnonzero((filled[1:] == filled[:-1]).any(axis=0))
    for lag in range(plan.depth + 1 if repeating.size else 0):
        scarce[repeating] |= is_constant(filled[:, repeating][plan.rows - lag])
    if not observed.all():
        needed = plan.lags * sources.sum() + len(plan.padded) + plan.trends.rank + 2
        counts = usable_rows(observed, sources, plan, np.arange(len(sources))).sum(axis=0)
        short = counts < needed + plan.depth * ~sources
        # The emptiest go first: the regression is smaller without them, and may suit the rest.
        scarce |= short & (counts <= np.median(counts[short]) if short.any() else False)
    return scarce


def _edge_columns(
    problem: Problem, statistics: Statistics, lags: int, context: Context
) -> dict[str, NDArray[Any]]:
    f_statistic = statistics.f_statistic
    parts = context.map(
        "Computing p-values",
        lambda rows: _tail(f_statistic[rows], lags, statistics.degrees_of_freedom),
        blocks(len(f_statistic), _PAIRS_PER_BLOCK // f_statistic.shape[1]),
    )
    p_value, score = (np.concatenate(part) for part in zip(*parts, strict=True))
    q_value = q_values(p_value, problem.allowed)
    return {
        "lag": statistics.lag,
        "sign": np.sign(statistics.coefficient).astype(np.int8),
        "weight": np.abs(statistics.coefficient),
        "score": score,
        "confidence": 1 - q_value,
        "selected": q_value <= problem.fdr,
        "f_statistic": f_statistic,
        "p_value": p_value,
        "q_value": q_value,
        "log_variance_ratio": statistics.log_variance_ratio,
    }


def _tail(f_statistic: Floats, lags: int, freedom: Indices) -> tuple[Floats, Floats]:
    """The p-value, and its negative decimal logarithm, which goes on where it underflows."""
    p_value = np.asarray(fdtrc(lags, freedom, f_statistic), float)
    score = np.abs(np.log10(np.maximum(p_value, 1e-300)))
    if (beyond := p_value < 1e-300).any():
        # The leading term of the incomplete beta function's series.
        a, b = np.broadcast_to(freedom, beyond.shape)[beyond] / 2, lags / 2
        x = a / (a + b * f_statistic[beyond])
        log_p = a * np.log(x) + (b - 1) * np.log1p(-x) - np.log(a) - betaln(a, b)
        score[beyond] = -log_p / np.log(10)
    return p_value, score

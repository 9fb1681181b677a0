"""Conditional and kernel Granger, from samples to scored pairs."""

from dataclasses import replace

import numpy as np

from causalwire.notes import Note, counted
from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.curves import RADIAL_COUNT
from causalwire_server.engines.granger import bootstrap, diagnostics, spectral
from causalwire_server.engines.granger.autoregression import fit_autoregression, require_narrow
from causalwire_server.engines.granger.columns import edge_columns
from causalwire_server.engines.granger.conditional import (
    DIAGNOSED_ROWS,
    ConditionalTests,
    usable_rows,
)
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.plan import Plan, is_source, make_plan, require_points
from causalwire_server.engines.granger.testable import testable
from causalwire_server.engines.lagging import in_even_steps
from causalwire_server.engines.problem import Flags, Problem, Scores
from causalwire_server.engines.scaling import is_constant, numbers_only
from causalwire_server.engines.twins import refuse_lagged_copies


def run(problem: Problem, settings: Granger, context: Context) -> Scores:
    problem, timeline = in_even_steps(numbers_only(problem))
    lags = settings.lags or 1
    terms = lags * (1 + RADIAL_COUNT * (settings.method == "kernel"))
    require_points(problem, lags, len(timeline.rows(lags)), terms * len(problem.sources) + 1)
    samples, plan = testable(
        problem,
        timeline,
        not settings.textbook,
        lambda each: make_plan(each, settings, context),
        _too_scarce,
    )
    problem, filled, observed = samples.problem, samples.filled, samples.observed
    steps = samples.timeline
    follows = steps.history[plan.rows[DIAGNOSED_ROWS]] - plan.depth
    del samples
    if not observed.all():
        text = (
            f"The data have {counted(int((~observed).sum()), 'missing value')}. A target loses "
            "only the rows where it is missing itself; a missing predictor is estimated from the "
            "others."
        )
        problem = problem.noting(Note("MISSING_VALUES", text))

    if needs_model := bool(settings.bootstrap or settings.frequencies):
        require_narrow(problem, plan)
    if settings.bootstrap:
        bootstrap.require_feasible(problem, plan, settings.bootstrap)

    tests = ConditionalTests(problem, filled, observed, plan, context)
    problem, statistics = problem.noting(*tests.notes()), tests.run()
    model = fit_autoregression(problem, filled, plan, tests) if needs_model else None
    del tests
    if not observed.all():
        strongest = statistics.log_variance_ratio.argmax(axis=0)
        lags = statistics.lag[strongest, np.arange(len(strongest))]
        refuse_lagged_copies(problem, timeline, problem.sources[strongest], lags)
    problem = problem.noting(*diagnostics.on_the_residuals(problem, statistics.residuals, follows))
    columns = edge_columns(problem, statistics, plan.terms, context)
    if plan.curved:
        columns["sign"] *= statistics.is_monotone
    tables = {}
    if model is not None:
        problem = problem.noting(*model.notes)
        if settings.frequencies:
            tables["spectrum"] = spectral.table(
                problem, model, columns, settings.frequencies, context
            )
        if settings.bootstrap:
            replicas = bootstrap.Replicas(problem, filled, observed, steps, plan, model)
            columns |= replicas.intervals(
                statistics.log_variance_ratio, settings.bootstrap, context
            )
    return Scores(problem, replace(settings, lags=plan.lags), columns, tables)


def _too_scarce(samples: Samples, plan: Plan) -> Flags:
    """The variables that have too few usable rows, or whose only changes fall outside them."""
    sources, filled, observed = is_source(samples.problem), samples.filled, samples.observed
    scarce = np.zeros(len(sources), bool)
    # Only a variable that repeats its values can be flat, and few do.
    repeating = np.flatnonzero((filled[1:] == filled[:-1]).any(axis=0))
    for lag in range(plan.depth + 1 if repeating.size else 0):
        scarce[repeating] |= is_constant(filled[:, repeating][plan.rows - lag])
    if not observed.all():
        needed = (
            plan.terms * sources.sum()
            + len(plan.padded) * plan.terms // plan.lags
            + plan.trends.rank
            + 2
        )
        counts = usable_rows(observed, sources, plan, np.arange(len(sources))).sum(axis=0)
        short = counts < needed + plan.depth * ~sources
        # The emptiest go first: the regression is smaller without them, and may suit the rest.
        scarce |= short & (counts <= np.median(counts[short]) if short.any() else False)
    return scarce

"""Conditional and kernel Granger, from samples to scored pairs."""

from dataclasses import replace

from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.copies import refuse_lagged_copies
from causalwire_server.engines.granger import bootstrap, diagnostics, spectral
from causalwire_server.engines.granger.autoregression import fit_autoregression, require_narrow
from causalwire_server.engines.granger.columns import edge_columns
from causalwire_server.engines.granger.conditional import DIAGNOSED_ROWS, ConditionalTests
from causalwire_server.engines.granger.planning import ConditionalPlanner
from causalwire_server.engines.granger.testable import testable
from causalwire_server.engines.problem import Problem, Scores


def run(problem: Problem, settings: Granger, context: Context) -> Scores:
    samples, plan = testable(problem, settings.lags, ConditionalPlanner(settings, context))
    problem, timeline = samples.problem, samples.timeline
    filled, observed = samples.filled, samples.observed
    # The screening's arrays are as large as the data.
    del samples
    if needs_model := bool(settings.bootstrap or settings.frequencies):
        require_narrow(problem, plan)
    if settings.bootstrap:
        bootstrap.require_feasible(problem, plan, settings.bootstrap)

    tests = ConditionalTests(problem, filled, observed, plan, context)
    notes, statistics = list(tests.notes()), tests.run()
    model = fit_autoregression(problem, filled, plan, tests) if needs_model else None
    del tests
    if not observed.all():
        refuse_lagged_copies(problem, timeline, statistics.log_variance_ratio, statistics.lag)
    follows = timeline.history[plan.rows[DIAGNOSED_ROWS]] - plan.depth
    notes += diagnostics.on_the_residuals(problem, statistics.residuals, follows)
    columns = edge_columns(problem, statistics, plan.terms, context)
    columns["sign"] *= statistics.is_monotone
    tables = {}
    if model is not None:
        notes += model.notes
        if settings.frequencies:
            tables["spectrum"] = spectral.table(
                problem, model, columns, settings.frequencies, context
            )
        if settings.bootstrap:
            replicas = bootstrap.Replicas(problem, filled, observed, timeline, plan, model)
            columns |= replicas.intervals(
                statistics.log_variance_ratio, settings.bootstrap, context
            )
    return Scores(problem.noting(*notes), replace(settings, lags=plan.lags), columns, tables)

"""Pairwise and penalised Granger, from samples to scored pairs."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import Granger
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.granger import tails
from causalwire_server.engines.granger.columns import PairTests, edge_columns
from causalwire_server.engines.granger.drift import drift_inflation
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.plan import Plan
from causalwire_server.engines.granger.sparse.design import Design
from causalwire_server.engines.granger.sparse.pairs import against_target
from causalwire_server.engines.granger.sparse.planning import (
    L1_RATIO,
    require_points,
    sparse_plan,
    too_scarce,
)
from causalwire_server.engines.granger.testable import testable
from causalwire_server.engines.lagging import in_even_steps
from causalwire_server.engines.problem import Floats, Problem, Scores
from causalwire_server.engines.regression import EXACT
from causalwire_server.engines.scaling import numbers_only
from causalwire_server.engines.twins import refuse_lagged_copies

# Smaller blocks spend their time in Python, where threads only get in each other's way.
_CELLS_PER_BLOCK, _FEWEST_TARGETS_PER_BLOCK = 2**23, 8


def run(problem: Problem, settings: Granger, context: Context) -> Scores:
    # Of two columns that fit equally well, the lasso takes the one that it meets first.
    problem, timeline = in_even_steps(numbers_only(problem).by_name())
    lags = settings.lags or 1
    require_points(lags, len(timeline.rows(lags)), 1)
    samples, plan = testable(
        problem,
        timeline,
        not settings.textbook,
        lambda each: sparse_plan(each, settings, context),
        too_scarce,
    )
    problem = samples.problem
    statistics, coefficient, penalty = _test_targets(samples, plan, settings, context)
    if missing := int((~samples.observed).sum()):
        strongest = statistics.log_variance_ratio.argmax(axis=0)
        lags = statistics.lag[strongest, np.arange(len(strongest))]
        refuse_lagged_copies(problem, timeline, problem.sources[strongest], lags)
        text = (
            f"The data have {counted(missing, 'missing value')}. A target loses the rows where it "
            "is missing itself; a missing predictor is estimated from the past."
        )
        problem = problem.noting(Note("MISSING_VALUES", text))
    columns = edge_columns(problem, statistics, plan.lags, context)
    if settings.method in L1_RATIO:
        columns |= {"coefficient": coefficient, "penalty": penalty}
    else:
        text = "Pairwise tests ignore all other variables, so the edges include indirect links."
        problem = problem.noting(Note("INDIRECT_LINKS", text))
    return Scores(problem, replace(settings, lags=plan.lags), columns)


def _test_targets(
    samples: Samples, plan: Plan, settings: Granger, context: Context
) -> tuple[PairTests, Floats, Floats]:
    """The tests, each pair's penalised coefficient at the lag reported, and the penalty."""
    problem, design = samples.problem, Design(samples, plan, context)
    shape, source_count = problem.allowed.shape, len(problem.sources)
    f_statistic, ratio, weight, coefficient, penalty = np.empty((5, *shape))
    lag, freedom = np.empty((2, *shape), np.int32)
    statistics = PairTests(f_statistic, ratio, lag, weight, freedom)

    def test_block(block: slice) -> list[dict[str, Any]]:
        return [
            _test_target(problem, design, plan, settings, target, context)
            for target in problem.targets[block]
        ]

    wholes = vars(statistics) | {"penalised": coefficient, "penalty": penalty}

    def collect(block: slice, found: list[dict[str, Any]]) -> None:
        for position, columns in enumerate(found, block.start):
            for name, column in columns.items():
                wholes[name][:, position] = column

    size = max(_FEWEST_TARGETS_PER_BLOCK, _CELLS_PER_BLOCK // (source_count * len(plan.rows)))
    context.fold("Fitting targets", test_block, blocks(shape[1], size), collect)
    f_statistic /= plan.shrinkage[:, None]
    if plan.drift is not None:
        of_sources, of_targets = plan.drift[:, problem.sources], plan.drift[:, problem.targets]
        f_statistic /= drift_inflation(of_sources, of_targets)
    return statistics, coefficient, penalty


def _test_target(
    problem: Problem, design: Design, plan: Plan, settings: Granger, target: int, context: Context
) -> dict[str, Any]:
    """One target's column of each of `PairTests`, and of the penalised fit if there is one."""
    context.check()
    source_count = len(problem.sources)
    equation, noise, fit = design.equation(target), None, None
    if l1_ratio := L1_RATIO.get(settings.method):
        fit = equation.fit(l1_ratio, settings.penalty, settings.textbook, context)
    controls = equation.own if fit is None else fit.support
    if plan.tails is not None:
        outliers, clipped = (part[plan.rows, target] for part in plan.tails)
        noise = np.column_stack([clipped, tails.local_size(clipped + outliers)])
    tests = against_target(equation, controls, plan.lags, source_count, noise)
    if tests.left.min() <= 100 * EXACT and tests.degrees_of_freedom.min() > 2:
        raise _redundant(problem, target, tests.log_variance_ratio)
    columns = {field.name: getattr(tests, field.name) for field in fields(PairTests)}
    if fit is not None:
        reported = (tests.lag - 1) * source_count + np.arange(source_count)
        columns |= {"penalised": fit.coefficients[reported], "penalty": fit.penalty}
    return columns


def _redundant(problem: Problem, target: int, log_variance_ratio: Floats) -> InvalidInput:
    causes = problem.listing(problem.sources[log_variance_ratio > 5])
    return InvalidInput(
        f"Variable {problem.names[target]!r} is an exact function of the past of "
        f"{causes or 'itself'}, such as a lagged copy, so it has no noise to test against. "
        "Remove it.",
        "REDUNDANT_VARIABLE",
    )

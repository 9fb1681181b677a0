"""Pairwise and penalised Granger, from samples to scored pairs."""

from dataclasses import replace
from functools import partial

import numpy as np

from causalwire.graph import Columns
from causalwire.notes import Note
from causalwire.options import Granger
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.copies import refuse_lagged_copies
from causalwire_server.engines.granger.columns import PairTests, edge_columns
from causalwire_server.engines.granger.sparse.design import Design
from causalwire_server.engines.granger.sparse.path import L1_RATIO
from causalwire_server.engines.granger.sparse.planning import SparsePlanner
from causalwire_server.engines.granger.sparse.targets import tests_of
from causalwire_server.engines.granger.testable import testable
from causalwire_server.engines.problem import Problem, Scores

_PAIRS_PER_BLOCK, _FEWEST_TARGETS, _MOST_TARGETS = 2**16, 8, 64


def run(problem: Problem, settings: Granger, context: Context) -> Scores:
    # Of two columns that fit equally well, the lasso takes the one that it meets first.
    samples, plan = testable(problem.by_name(), settings.lags, SparsePlanner(settings, context))
    problem, (source_count, target_count) = samples.problem, samples.problem.allowed.shape
    design = Design(samples, plan, target_count, context)
    found: Columns = {}

    def collect(block: slice, columns: Columns) -> None:
        for name, column in columns.items():
            if name not in found:
                found[name] = np.empty(problem.allowed.shape, column.dtype)
            found[name][:, block] = column.T

    size = min(max(_PAIRS_PER_BLOCK // source_count, _FEWEST_TARGETS), _MOST_TARGETS)
    test = partial(tests_of, problem, design, plan, settings, context)
    context.fold("Fitting targets", test, blocks(target_count, size), collect)

    penalised = {}
    if settings.method in L1_RATIO:
        penalised = {"coefficient": found.pop("penalised"), "penalty": found.pop("penalty")}
    else:
        text = "Pairwise tests ignore all other variables, so the edges include indirect links."
        problem = problem.noting(Note("INDIRECT_LINKS", text))
    tests = PairTests(**found)
    if not samples.observed.all():
        refuse_lagged_copies(problem, samples.timeline, tests.log_variance_ratio, tests.lag)
    columns = edge_columns(problem, tests, plan.lags, context) | penalised
    return Scores(problem, replace(settings, lags=plan.lags), columns)

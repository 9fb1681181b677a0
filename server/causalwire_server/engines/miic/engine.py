"""The MIIC engine, from samples to scored pairs."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.graph import Columns
from causalwire.notes import Note, counted
from causalwire.options import MIIC
from causalwire_server.engines.context import Context
from causalwire_server.engines.discovery import select_by_posterior
from causalwire_server.engines.miic import autocorrelation, links, temporal
from causalwire_server.engines.miic.learning import MOST_ROUNDS, Learner, Learnt
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.news import News
from causalwire_server.engines.miic.nodes import Nodes
from causalwire_server.engines.miic.table import MISSING, Table, table_of
from causalwire_server.engines.problem import Flags, Floats, Problem, Scores

_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|index|barcode))$|[a-z]I[Dd]$")
# Successive rows are worth a note once they leave less than this share of independent samples.
_NOTABLE_SHARE = 0.8
# However strong its information, a link may only have escaped the greedy search for contributors.
_MOST_CONFIDENCE = 0.96


def run(problem: Problem, settings: MIIC, context: Context) -> Scores:
    if settings.temporal is None:
        in_series = problem.times is not None or problem.series[-1] > problem.series[0]
        windowed = settings.lags or settings.lag_step or settings.moving_average
        settings = replace(settings, temporal=bool(in_series or windowed))
    problem = problem.setting_aside(
        _identifiers(problem, settings), "IDENTIFIER", "identifiers, with every value distinct"
    ).by_name()
    is_numeric = ~problem.among(problem.categories) & ~problem.among(settings.discrete)

    window, weights = None, problem.weights
    if settings.temporal:
        problem, window, settings = temporal.lay_out(problem, is_numeric, settings)
        nodes = Nodes.of(problem, settings, window.lags)
        columns = nodes.columns(problem.values, window.rows)
        weights = None if problem.weights is None else problem.weights[window.rows]
    else:
        nodes = Nodes.of(problem, settings, np.zeros(0, int))
        columns = np.ascontiguousarray(problem.values.T)
    if not (nodes.testable & (nodes.variable[:, None] != nodes.variable)).any():
        raise InvalidInput(
            "contextual, consequences and forbidden leave no pair to test. Widen one of them.",
            "NO_PAIRS",
        )
    table = table_of(columns, is_numeric[nodes.variable], weights, 1.0)
    del columns

    decay = autocorrelation.decay(table)
    problem, table = _weigh(problem, table, decay, settings)
    measure = Measure(table, settings.complexity == "mdl", context)
    learner = Learner(measure, nodes, settings, problem.seed)
    learnt = learner.learn()

    names, ends = nodes.names(problem), links.ends_of(problem, nodes, learnt)
    is_ordered = ~problem.among(
        [n for n, levels in problem.categories.items() if not levels.ordered]
    )
    found = links.describe(
        ends, nodes, names, table, is_ordered[nodes.variable], learner.marginal, learnt, settings
    )
    sources, targets, kept = nodes.variable[ends[0]], nodes.variable[ends[1]], found["selected"]
    between = sources != targets
    tables: dict[str, Columns] = {
        "triples": links.triples(names, learnt),
        "autocorrelation": {"lag": np.arange(len(decay)), "autocorrelation": decay},
    }
    standing = kept
    if window is not None:
        standing, found["score"] = News(problem, window, nodes, measure).review(
            ends, kept, found["score"]
        )
    found["confidence"] = np.empty(len(kept))
    for family in (between, ~between):
        found["confidence"][family] = links.confidence_of(found["score"][family], standing[family])
    if window is None:
        found["confidence"] *= _MOST_CONFIDENCE
    else:
        found["selected"] = select_by_posterior(
            found["confidence"], standing & between, problem.fdr
        )
        found["selected"] |= kept & ~between
        tables["lagged_edges"] = links.lagged_edges(problem.names, sources, targets, found, kept)
        links.describe_restored(
            found, standing & ~kept, ends, table, is_ordered[nodes.variable], learnt
        )

    problem = problem.noting(*_notes(problem, table, learnt, kept, found["selected"]))
    problem, by_variables = links.by_variables(problem, sources, targets, found)
    return Scores(problem, settings, by_variables, tables)


def _identifiers(problem: Problem, settings: MIIC) -> Flags:
    """Columns of distinct values: labels, or whole numbers that count or are named so."""
    flags = np.zeros(len(problem.names), bool)
    # One repeat among the first rows clears a column, and one fraction does too.
    head = np.sort(problem.values[:200], axis=0)
    suspects = ~(np.diff(head, axis=0) == 0).any(axis=0) & ~(head % 1 > 0).any(axis=0)
    for variable in np.flatnonzero(suspects):
        name, column = problem.names[variable], problem.values[:, variable]
        column = column[~np.isnan(column)]
        if len(column) >= _FEWEST_IDENTIFIERS and len(np.unique(column)) == len(column):
            counts_rows = np.ptp(column) == len(column) - 1 or (
                not settings.temporal and (np.diff(column) > 0).all()
            )
            flags[variable] = (
                name in problem.categories or counts_rows or bool(_IDENTIFIER_NAME.search(name))
            )
    return flags


def _weigh(problem: Problem, table: Table, decay: Floats, settings: MIIC) -> tuple[Problem, Table]:
    """Settle how many independent samples the rows are worth."""
    row_count = table.codes.shape[1]
    estimate = autocorrelation.effective_size(decay, row_count)
    size, step = settings.effective_samples, settings.lag_step or 1
    if table.weights is not None:
        text = f"The weights in {settings.weights!r} add up to {table.weights.sum():,.6g} samples."
        return problem.noting(Note("WEIGHTS", text)), table
    if size is not None and size > row_count:
        raise InvalidInput(
            f"effective_samples is {size:g}, and there are only {row_count:,} rows. Lower it.",
            "INVALID_OPTION",
        )
    if size is None and (settings.estimate_effective_samples or step > 1):
        size = estimate if settings.estimate_effective_samples else row_count // step
    if size is not None:
        text = f"The {row_count:,} rows count as {size:,.6g} independent samples."
        return problem.noting(Note("EFFECTIVE_SAMPLES", text)), replace(
            table, common_weight=max(size, 1) / row_count
        )
    if (
        not settings.temporal
        and estimate < _NOTABLE_SHARE * row_count
        and decay[1] > 3 / np.sqrt(row_count)
    ):
        text = (
            f"Successive rows are correlated: the {row_count:,} may be worth about {estimate:,} "
            "independent samples. If they are merely sorted, all is well. Otherwise set "
            "estimate_effective_samples, or temporal if they are a time series."
        )
        problem = problem.noting(Note("CORRELATED_ROWS", text))
    return problem, table


def _notes(
    problem: Problem, table: Table, learnt: Learnt, kept: Flags, selected: Flags
) -> Iterator[Note]:
    continuous = int(table.is_continuous[: len(problem.names)].sum())
    discrete = counted(len(problem.names) - continuous, "variable")
    yield Note("VARIABLE_TYPES", f"Took {discrete} as discrete and {continuous:,} as continuous.")
    if table.codes.min() == MISSING:
        text = (
            "Values are missing, so each information term uses the rows that are complete for it."
        )
        yield Note("MISSING_VALUES", text)
    if conflicts := int(learnt.conflicts.sum()):
        text = (
            f"The final orientation disagrees with {counted(conflicts, 'triple')}; see that table."
        )
        yield Note("ORIENTATION_CONFLICTS", text)
    if (restored := selected & ~kept).any():
        text = f"Restored {counted(int(restored.sum()), 'lagged edge')} that other causes masked."
        yield Note("EDGES_RESTORED", text)
    if (held_back := kept & ~selected).any():
        yield Note(
            "EDGES_HELD_BACK",
            f"MIIC's own rule keeps {counted(int(held_back.sum()), 'more edge')}, too weak or too "
            "like an effect of persistence to be selected. The table 'lagged_edges' has them all.",
        )
    if not learnt.recurred:
        text = f"No graph recurred in {MOST_ROUNDS} rounds of consistency, so this is their union."
        yield Note("NOT_CONVERGED", text)

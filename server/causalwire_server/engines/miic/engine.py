"""The MIIC engine, from samples to scored pairs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalwire.graph import Columns
from causalwire.notes import Note, counted
from causalwire.options import MIIC
from causalwire_server.engines.context import Context
from causalwire_server.engines.discovery import select_by_posterior
from causalwire_server.engines.miic import autocorrelation, links, preparation, temporal
from causalwire_server.engines.miic.learning import MOST_ROUNDS, Learner, Learnt
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.news import News
from causalwire_server.engines.miic.nodes import Nodes
from causalwire_server.engines.miic.table import Table, table_of
from causalwire_server.engines.problem import Flags, Indices, Problem, Scores

# However strong its information, a link may only have escaped the greedy search for contributors.
_MOST_CONFIDENCE = 0.96


def run(problem: Problem, settings: MIIC, context: Context) -> Scores:
    # In two steps, so that the matrices of the search are gone before those of the result exist.
    found, sources, targets = _find_links(*preparation.settle(problem, settings), context)
    problem, columns = links.by_variables(found.problem, sources, targets, found.columns, context)
    return replace(found, problem=problem, columns=columns)


def _find_links(
    problem: Problem, settings: MIIC, context: Context
) -> tuple[Scores, Indices, Indices]:
    """Scores whose columns have one row for each pair of nodes, and each row's two variables."""
    is_numeric = ~problem.among(problem.categories) & ~problem.among(settings.discrete)

    window, weights = None, problem.weights
    if settings.temporal:
        problem, window, settings = temporal.lay_out(problem, is_numeric, settings)
        nodes = Nodes.of(problem, settings, window.lags)
        columns = nodes.columns(problem.values, window.rows)
        weights = None if problem.weights is None else problem.weights[window.rows]
    else:
        nodes = Nodes.of(problem, settings, np.zeros(0, int))
        columns = problem.values.T
    preparation.require_pairs(bool(nodes.testable[nodes.variable[:, None] != nodes.variable].any()))
    table = table_of(columns, is_numeric[nodes.variable], weights, 1.0, context)
    del columns

    decay = autocorrelation.decay(table)
    problem, table = preparation.weigh(problem, table, decay, settings)
    measure = Measure(table, settings.complexity == "mdl", context)
    learner = Learner(measure, nodes, settings, problem.seed)
    learnt = learner.learn()

    names, ends = nodes.names(problem), links.ends_of(problem, nodes, learnt)
    is_ordered = ~problem.among(
        [n for n, levels in problem.categories.items() if not levels.ordered]
    )
    found = links.describe(ends, nodes, names, table, is_ordered[nodes.variable], learnt, settings)
    sources, targets, kept = nodes.variable[ends[0]], nodes.variable[ends[1]], found["selected"]
    between = sources != targets
    tables: dict[str, Columns] = {
        "triples": links.triples(names, learnt),
        "autocorrelation": {"lag": np.arange(len(decay)), "autocorrelation": decay},
    }
    standing = kept
    if window is not None:
        standing, found["score"] = News(problem, window, nodes, measure).review(
            ends, kept, found["score"], may_restore=not settings.shuffles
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

    if learner.by_chance:
        text = (
            f"Dropped {counted(learner.by_chance, 'link')} between variables with more joint "
            "levels than rows, since shuffled data gave as much information."
        )
        problem = problem.noting(Note("SPARSE_TABLES", text))
    problem = problem.noting(*_notes(problem, table, learnt, kept, found["selected"]))
    return Scores(problem, settings, found, tables), sources, targets


def _notes(
    problem: Problem, table: Table, learnt: Learnt, kept: Flags, selected: Flags
) -> Iterator[Note]:
    continuous = int(table.is_continuous[: len(problem.names)].sum())
    discrete = counted(len(problem.names) - continuous, "variable")
    yield Note("VARIABLE_TYPES", f"Took {discrete} as discrete and {continuous:,} as continuous.")
    if table.has_holes().any():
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

"""The model average: how often each pair is selected when part of the data is left out.

Rows are never drawn twice, since the engines would take a repeated row for more evidence.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.graph import DIRECTED
from causalwire.notes import Note, counted
from causalwire.options import Engine
from causalwire_server.analysis.prepare import informative
from causalwire_server.analysis.running import Run, attempt, takes_steps
from causalwire_server.engines.context import Context
from causalwire_server.engines.lagging import starts_of
from causalwire_server.engines.problem import Indices, Problem, Scores

_Draw = Callable[[Problem, np.random.Generator], Problem]

# About the share of distinct rows in a bootstrap sample.
_KEPT = 2 / 3
# Fewer series have too few subsets.
_MANY_SERIES = 6


def with_shares(
    scores: Scores, problem: Problem, engine: Engine, run: Run, count: int, context: Context
) -> Scores:
    """Add `resample_share` to the scores that `run` gave for the whole `problem`."""
    draw, how = _scheme(problem, scores.engine)

    # Only what `_links` reads, since it may travel to a cluster.
    kinds = {name: column for name, column in scores.columns.items() if name == "kind"}
    whole = replace(scores, columns=kinds, tables={})

    def links(number: int) -> Indices | InvalidInput:
        part = draw(problem, np.random.default_rng([problem.seed, number]))
        # Resamples share out the threads, and each is silent on one.
        alone = Context(stop=context.stop)
        found = attempt(lambda own: run(informative(part), engine, own), alone)
        return found if isinstance(found, InvalidInput) else _links(found, whole)

    results = context.map("Resampling", links, range(count))
    refusals = [each for each in results if isinstance(each, InvalidInput)]
    hits = np.zeros(scores.problem.allowed.size)
    for each in results:
        if not isinstance(each, InvalidInput):
            hits[each] += 1

    text = f"resample_share is the share of {counted(count, 'resample')} that select the pair."
    notes = [Note("RESAMPLED", f"{text} Each keeps {how}.")]
    if refusals:
        text = f"The engine refused {len(refusals):,} of the resamples, which select nothing."
        notes.append(Note("RESAMPLES_REFUSED", f"{text} The first refusal: {refusals[0]}"))
    share = (hits / count).reshape(scores.problem.allowed.shape)
    columns = scores.columns | {"resample_share": share}
    return replace(scores, problem=scores.problem.noting(*notes), columns=columns)


def _scheme(problem: Problem, engine: Engine) -> tuple[_Draw, str]:
    if not takes_steps(engine):
        return _some_rows, "two thirds of the rows, drawn without replacement"
    if (count := len(starts_of(problem.series))) >= _MANY_SERIES:
        kept = f"{round(_KEPT * count):,} of the {count:,} series"
        return _some_series, f"{kept}, whole and drawn without replacement"
    return _some_blocks, "two thirds of each series, in one or two blocks that no lag crosses"


def _subset(count: int, rng: np.random.Generator) -> Indices:
    return np.sort(rng.choice(count, round(_KEPT * count), replace=False))


def _some_rows(problem: Problem, rng: np.random.Generator) -> Problem:
    return problem.on_rows(_subset(len(problem.values), rng))


def _some_series(problem: Problem, rng: np.random.Generator) -> Problem:
    labels = np.unique(problem.series)
    kept = np.isin(problem.series, labels[_subset(len(labels), rng)])
    return _in_pieces(problem, np.flatnonzero(kept))


def _some_blocks(problem: Problem, rng: np.random.Generator) -> Problem:
    """A stretch of each series that wraps round its end, so that every row is as likely."""
    each_series = np.split(np.arange(len(problem.series)), starts_of(problem.series)[1:])
    stretches = [
        np.roll(rows, rng.integers(len(rows)))[: round(_KEPT * len(rows))] for rows in each_series
    ]
    return _in_pieces(problem, np.sort(np.concatenate(stretches)))


def _in_pieces(problem: Problem, rows: Indices) -> Problem:
    """The problem on some rows, with each unbroken run of them as a series of its own."""
    breaks = (np.diff(rows) > 1) | (np.diff(problem.series[rows]) != 0)
    series = np.concatenate([[0], np.cumsum(breaks)]).astype(problem.series.dtype)
    return replace(problem.on_rows(rows), series=series)


def _links(found: Scores, whole: Scores) -> Indices:
    """Which of the whole result's cells a resample selects, as flat indices.

    Arrows must point the same way. An edge without one, on either side, matches both ways.
    """
    part, problem = found.problem, whole.problem
    source_at, target_at = (
        {problem.names[variable]: index for index, variable in enumerate(variables)}
        for variables in (problem.sources, problem.targets)
    )
    cells = set()
    for row, column in np.argwhere(part.allowed & found.columns["selected"]):
        ends = part.names[part.sources[row]], part.names[part.targets[column]]
        for source, target in (ends, ends[::-1]):
            if source in source_at and target in target_at:
                cell = source_at[source], target_at[target]
                both_arrows = _is_arrow(found, (row, column)) and _is_arrow(whole, cell)
                if (source, target) == ends or not both_arrows:
                    cells.add(cell[0] * len(target_at) + cell[1])
    return np.fromiter(cells, np.intp)


def _is_arrow(scores: Scores, cell: tuple[int, int]) -> bool:
    return "kind" not in scores.columns or bool(scores.columns["kind"][cell] == DIRECTED)

"""Discrete models and F-models, as the posterior means of their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np
from scipy.special import xlogy

from causalwire.dataset import Categories
from causalwire.model import Cause, DiscreteModel, Input, Levels, Past, ProbabilityTable
from causalwire.model.discrete import table_rows, table_shape
from causalwire.notes import Note, listing
from causalwire_server.analysis.fitting.structure import Parent, Structure
from causalwire_server.engines.context import Context
from causalwire_server.engines.discrete.levels import discretise
from causalwire_server.engines.fmodel.count import activity
from causalwire_server.engines.problem import Floats

# Far more than any data could fill, and half of a chunk on the wire.
_MOST_CELLS = 2**16
# The prior of each row of a table weighs as much as so many samples.
_PRIOR_WEIGHT = 1.0
# What a sample counts for in the prior at the next value of F.
_NEIGHBOUR_WEIGHT = 0.3


def fit_tables(
    structure: Structure, level_count: int | None, by_count: bool, context: Context
) -> tuple[DiscreteModel, list[Note]]:
    """`by_count` makes an F-model, whose parents act only through their signed count."""
    # Marked as ordered, no variable that the engine kept is set aside as an identifier.
    categories = structure.problem.categories
    ordered = {name: replace(each, ordered=True) for name, each in categories.items()}
    problem, found = discretise(replace(structure.problem, categories=ordered), level_count)
    used, columns, levels = structure.used, {}, {}
    for name, column, scale in zip(problem.names, problem.values.T, found.scales, strict=True):
        if name in used:
            columns[name], levels[name] = _levels(column, scale.cuts, categories.get(name))
    past = Past(columns, structure.history)

    def fit(target: str) -> ProbabilityTable:
        context.check()
        return _table(structure.own_past(target), structure.parents[target], by_count, past, levels)

    tables = structure.fit_each(fit, context)
    cut_short = [
        target
        for target, parents in structure.parents.items()
        if parents and parents[-1].input not in tables[target].reads
    ]
    text = (
        f"The tables of {listing(cut_short)} leave out their weakest parents, to stay within "
        f"{_MOST_CELLS:,} probabilities each. Fewer levels or cw.FModel would keep more."
    )
    notes = [Note("PARENTS_LEFT_OUT", text)] if cut_short else []
    return DiscreteModel(levels, tables, structure.steps), notes


def _levels(values: Floats, cuts: Floats, categories: Categories | None) -> tuple[Floats, Levels]:
    """The values and their levels. Categories are renumbered to those that occur."""
    seen = ~np.isnan(values)
    labels: tuple[str, ...] = ()
    if categories:
        distinct = np.unique(values[seen])
        labels = tuple(categories.levels[int(code)] for code in distinct)
        values = np.where(seen, np.searchsorted(distinct, values), np.nan)
        cuts = np.searchsorted(distinct, cuts, side="right").astype(float) - 0.5
    ascending = np.sort(values[seen])
    ends = np.array([0, *np.searchsorted(ascending, cuts, side="right"), len(ascending)])
    medians = ascending[(ends[:-1] + ends[1:] - 1) // 2]
    return values, Levels(labels, cuts, medians, np.diff(ends) / len(ascending))


def _table(
    own: list[Input],
    parents: Sequence[Parent],
    by_count: bool,
    past: Past,
    levels: Mapping[str, Levels],
) -> ProbabilityTable:
    target = own[0].variable
    direct: list[Input] = []
    causes: list[Cause] = []

    def fits(inputs: list[Input]) -> bool:
        return prod(table_shape(target, inputs, causes, levels)) <= _MOST_CELLS

    for parent in parents:
        if by_count:
            causes.append(Cause(parent.input, _votes(parent, levels)))
        else:
            direct.append(parent.input)
        if not fits([own[0], *direct]):
            (causes or direct).pop()
            break
    direct.sort()
    causes.sort()

    while not fits([*own, *direct]):
        own = own[:-1]
    # Summing over the older lags compares every depth on the same rows.
    deepest = _counts([*own, *direct], causes, past, levels)
    depth = min(
        range(1, len(own) + 1), key=lambda depth: _bic(deepest.sum(tuple(range(depth, len(own)))))
    )
    inputs = [*own[:depth], *direct]
    counts = _counts(inputs, causes, past, levels)
    prior = _prior(counts, levels[target].shares, bool(causes))
    return ProbabilityTable(tuple(inputs), tuple(causes), _posterior(counts, prior))


def _votes(parent: Parent, levels: Mapping[str, Levels]) -> tuple[int, ...]:
    count = len(levels[parent.input.variable])
    activities = activity(np.arange(count, dtype=np.int8)[:, None], np.array([count]))
    return tuple(parent.sign * int(each) for each in activities[:, 0])


def _counts(
    inputs: list[Input], causes: list[Cause], past: Past, levels: Mapping[str, Levels]
) -> Floats:
    """Of the rows where the target, which is the first input's variable, and all it reads exist."""
    target = inputs[0].variable
    index, known = table_rows(inputs, causes, past, levels)
    response = levels[target].codes(past[Input(target, 0)])
    counts = np.zeros(table_shape(target, inputs, causes, levels))
    np.add.at(counts, tuple(each[known & (response >= 0)] for each in (*index, response)), 1)
    return counts


def _bic(counts: Floats) -> float:
    totals = counts.sum(axis=-1)
    log_likelihood = xlogy(counts, counts).sum() - xlogy(totals, totals).sum()
    return float((counts.size - totals.size) * np.log(max(totals.sum(), 2)) - 2 * log_likelihood)


def _prior(counts: Floats, shares: Floats, has_count: bool) -> Floats:
    """What a row with no samples says: as at nearby values of F, or as the last own level does."""
    if has_count:
        values = np.arange(counts.shape[-2])
        nearness = _NEIGHBOUR_WEIGHT ** np.abs(values[:, None] - values)
        nearby = nearness @ counts.reshape(-1, *counts.shape[-2:]).sum(axis=0)
        # Beyond the values of F that occurred, the nearest still count for a whole sample.
        totals = nearby.sum(axis=1, keepdims=True)
        return _posterior(nearby / np.where((totals > 0) & (totals < 1), totals, 1), shares)
    return _posterior(counts.sum(tuple(range(1, counts.ndim - 1)), keepdims=True), shares)


def _posterior(counts: Floats, prior: Floats) -> Floats:
    weights = counts + _PRIOR_WEIGHT * prior
    result: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return result

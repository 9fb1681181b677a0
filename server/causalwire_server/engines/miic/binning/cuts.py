"""The best cuts of one continuous node, for a discrete target in a discrete context.

A bin is a run of cells, and its worth is a sum, over groups of rows, of a function of the group's
weight in that run. A group changes that weight only at the cells it occupies. So each group adds
second differences at pairs of its own cells, and one cumulative sum gives the worth of all runs.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing, inlined
from causalwire_server.engines.miic.binning.columns import MAX_CELLS, Columns, Positions, binned
from causalwire_server.engines.miic.binning.partitions import Partition, joined
from causalwire_server.engines.miic.binning.scores import (
    FRACTION_BITS,
    HALF,
    Scorer,
    Weights,
    empty_parts,
)
from causalwire_server.engines.miic.compiling import internal
from causalwire_server.engines.miic.nml import log_regret
from causalwire_server.engines.problem import Floats

_MIN_GAIN = 1e-5
_NO_CELL = MAX_CELLS
_STRIDE = MAX_CELLS + 1
# A plain 1 would make an unsigned sum signed.
_ONE = np.uint64(1)


class _Profiles(NamedTuple):
    """Where each group's weight lies on the grid.

    Group g has the entries from `heads[g]` to `tails[g]` inclusive. The head is blank. Each of the
    others holds an occupied cell, and the group's weight up to and including that cell.
    """

    heads: Positions
    tails: Positions
    cells: NDArray[np.uint8]
    cumulative: Weights


@borrowing
def log_binomial(n: int, k: int) -> float:
    return math.lgamma(n + 1.0) - math.lgamma(k + 1.0) - math.lgamma(n - k + 1.0)


@internal
def recut(
    columns: Columns,
    scorer: Scorer,
    node: int,
    old: Partition,
    target: Partition,
    context: Partition,
) -> Partition:
    """The best bins of a node whose bins were `old`. Discrete and uncut nodes stay as they are."""
    cell_count = columns.cell_counts[node]
    old_cuts = min(old[1], cell_count) - 1
    if old_cuts < 1:
        return old
    order, edges = columns.orders[node], columns.cell_edges[node][: cell_count + 1]
    differences = np.empty((MAX_CELLS, MAX_CELLS))
    for first in range(MAX_CELLS):
        for last in range(MAX_CELLS):
            differences[first, last] = 0.0
    groups = joined(context, target)
    if context[1] * target[1] * MAX_CELLS <= len(order):
        histogram = _histogram(order, edges, scorer.weights, groups)
        contexts = _without_gaps(_summed(histogram, target[1]), cell_count)
        joint = _without_gaps(histogram, cell_count)
    else:
        joint = _profiles_by_appending(order, edges, scorer.weights, groups)
        if context[1] * MAX_CELLS <= len(order):
            contexts = _without_gaps(_histogram(order, edges, scorer.weights, context), cell_count)
        else:
            contexts = _profiles_by_appending(order, edges, scorer.weights, context)
    _add_runs(joint, scorer.entropies, 1.0, differences)
    _add_runs(contexts, _context_costs(scorer, contexts, target[1]), -1.0, differences)
    cut_cost = 0.0 if scorer.use_mdl else log_binomial(cell_count - 1, old_cuts) / old_cuts
    return binned(order, _best_edges(differences, edges, cut_cost))


@internal
def _histogram(order: Positions, edges: Positions, weights: Weights, groups: Partition) -> Weights:
    """For few groups: each one's blank head, and then its weight in every cell."""
    labels, group_count = groups
    histogram = empty_parts(group_count * _STRIDE)
    for cell in range(len(edges) - 1):
        for position in range(edges[cell], edges[cell + 1]):
            row = order[position]
            histogram[labels[row] * np.uint64(_STRIDE) + np.uint64(cell + 1)] += weights[row]
    return histogram


@inlined
def _summed(histogram: Weights, target_levels: int) -> Weights:
    """That of the contexts, from that of their joint groups with the target."""
    sums = empty_parts(len(histogram) // target_levels)
    for group in range(len(histogram) // _STRIDE):
        start = group // target_levels * _STRIDE
        for entry in range(_STRIDE):
            sums[np.uint64(start + entry)] += histogram[np.uint64(group * _STRIDE + entry)]
    return sums


@internal
def _without_gaps(histogram: Weights, cell_count: int) -> _Profiles:
    """The profiles, which use up the histogram."""
    group_count = len(histogram) // _STRIDE
    heads, tails = np.empty(group_count, np.uint32), np.empty(group_count, np.uint32)
    cells = np.empty(len(histogram), np.uint8)
    for group in range(group_count):
        head = tail = np.uint64(group * _STRIDE)
        total = 0
        for cell in range(cell_count):
            weight = histogram[head + np.uint64(cell + 1)]
            total += weight
            cells[tail + _ONE], histogram[tail + _ONE] = cell, total
            tail += np.uint64(weight > 0)
        heads[group], tails[group] = head, tail
    return _Profiles(heads, tails, cells, histogram)


@internal
def _profiles_by_appending(
    order: Positions, edges: Positions, weights: Weights, groups: Partition
) -> _Profiles:
    """For many groups: each has room only for its rows, so time and memory follow the rows."""
    labels, group_count = groups
    heads, tails = np.empty(group_count, np.uint32), np.empty(group_count, np.uint32)
    for group in range(group_count):
        tails[group] = 0
    for label in labels:
        tails[label] += 1
    length = 0
    for group in range(group_count):
        heads[group] = length
        length += tails[group] + 1
    cells, cumulative = np.empty(length, np.uint8), np.empty(length, np.int64)
    for group in range(group_count):
        head = tails[group] = heads[group]
        cells[head], cumulative[head] = _NO_CELL, 0
    for cell in range(len(edges) - 1):
        for position in range(edges[cell], edges[cell + 1]):
            row = order[position]
            label = labels[row]
            tail = tails[label]
            entry = tail + np.uint32(cells[tail] != cell)
            cumulative[entry] = cumulative[tail] + weights[row]
            cells[entry], tails[label] = cell, entry
    return _Profiles(heads, tails, cells, cumulative)


@inlined
def _context_costs(scorer: Scorer, contexts: _Profiles, target_levels: int) -> Floats:
    """h(n) plus the complexity of one context, at least for the counts that occur in a run."""
    heads, tails, _, cumulative = contexts
    entropies, table, binary = scorer.entropies, scorer.context_costs, scorer.binary
    largest = context_count = 0
    for tail in tails:
        largest = max(largest, (cumulative[tail] + HALF) >> FRACTION_BITS)
        context_count += cumulative[tail] > 0
    tabulated = table.shape[1] if target_levels < table.shape[0] else 0
    if largest < tabulated and not scorer.use_mdl:
        return table[target_levels]  # type: ignore[no-any-return]
    costs = np.empty(largest + 1)
    costs[0] = 0.0
    if scorer.use_mdl:
        penalty = (target_levels - 1) * context_count * np.log(scorer.size) / 2
        for count in range(1, len(costs)):
            costs[count] = entropies[count] + penalty
        return costs
    for count in range(1, len(costs)):
        costs[count] = table[target_levels, count] if count < tabulated else np.nan
    for group in range(len(heads)):
        for before in range(heads[group], tails[group]):
            for last in range(before + 1, tails[group] + 1):
                count = (cumulative[last] - cumulative[before] + HALF) >> FRACTION_BITS
                if np.isnan(costs[count]):
                    costs[count] = entropies[count] + log_regret(count, target_levels, binary)
    return costs


@borrowing
def _add_runs(profiles: _Profiles, values: Floats, sign: float, differences: Floats) -> None:
    """Add, at [first cell, last cell], the second differences of each group's `values[count]`."""
    heads, tails, cells, cumulative = profiles
    for group in range(len(heads)):
        head, tail = np.uint64(heads[group]), np.uint64(tails[group])
        for before_last in range(head, tail):
            last_cell = cells[before_last + _ONE]
            with_last = cumulative[before_last + _ONE] + HALF
            without_last = cumulative[before_last] + HALF
            shorter_step = 0.0
            for length in range(before_last + _ONE - head):
                before = before_last - length
                step = (
                    values[np.uint64((with_last - cumulative[before]) >> FRACTION_BITS)]
                    - values[np.uint64((without_last - cumulative[before]) >> FRACTION_BITS)]
                )
                differences[cells[before + _ONE], last_cell] += sign * (step - shorter_step)
                shorter_step = step


@inlined
def _best_edges(differences: Floats, cell_edges: Positions, cut_cost: float) -> Positions:
    """Dynamic programming over the first cell of the last bin."""
    cell_count = len(cell_edges) - 1
    for first in range(cell_count - 1, 0, -1):
        for last in range(np.uint64(first), np.uint64(cell_count)):
            differences[np.uint64(first - 1), last] += differences[np.uint64(first), last]
    # The best total of the cells up to the present one, if their last bin begins at a given cell.
    totals = np.empty(cell_count)
    best_firsts = np.empty(cell_count, np.int64)
    best = 0.0
    for last in range(cell_count):
        totals[last] = best - cut_cost if last else 0.0
        bar, best_first = -np.inf, 0
        for first in range(last + 1):
            totals[first] = total = totals[first] + differences[first, last]
            if total > bar:
                best, bar, best_first = total, total + _MIN_GAIN, first
        best_firsts[last] = best_first
    edges = np.empty(cell_count + 1, np.uint32)
    index = cell = cell_count
    edges[index] = cell_edges[cell]
    while cell > 0:
        index, cell = index - 1, best_firsts[cell - 1]
        edges[index] = cell_edges[cell]
    return edges[index:]

"""Information and complexity of partitions, from tables of h(n) = n ln n and of L(n, r)."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.miic.binning.columns import MAX_CELLS
from causalwire_server.engines.miic.binning.partitions import Partition, joined
from causalwire_server.engines.miic.nml import binary_regrets, log_regret, regrets
from causalwire_server.engines.miic.table import Table
from causalwire_server.engines.problem import Floats

# Weights are in fixed point: their sums are exact, and a shift rounds them to a table's index.
FRACTION_BITS = 32
UNIT = 1 << FRACTION_BITS
HALF = UNIT // 2
_MAX_TABULATED_BITS = 14

Weights = NDArray[np.int64]
# An information, and its complexity.
Term = tuple[float, float]


class Scorer(NamedTuple):
    """The rows in use, and the tables that score them.

    Attributes:
        weights: Each row's, in multiples of 1 / `UNIT`.
        size: N, the sum of the weights.
        entropies: h(n), for every count that can occur.
        context_costs: h(n) + L(n, r) at [r, n], for small r and n.
        binary: `binary_regrets()`, for the rest.
    """

    weights: Weights
    size: float
    use_mdl: bool
    entropies: Floats
    context_costs: Floats
    binary: Floats


def scorer_of(table: Table, use_mdl: bool) -> Scorer:
    """The scorer of all rows."""
    row_count = table.codes.shape[1]
    shares = np.full(row_count, table.common_weight) if table.weights is None else table.weights
    weights = np.rint(shares * float(UNIT)).astype(np.int64)
    size = int(weights.sum()) / UNIT
    length = int(size) + 2
    costs = _context_costs(1 << min(length.bit_length(), _MAX_TABULATED_BITS))
    return Scorer(weights, size, bool(use_mdl), _entropies(length), costs, binary_regrets())


def _entropies(length: int) -> Floats:
    counts = np.arange(length, dtype=np.float64)
    return np.asarray(xlogy(counts, counts))


@cache
def _context_costs(length: int) -> Floats:
    return regrets(MAX_CELLS, length) + _entropies(length)


@compiled
def empty_parts(count: int) -> Weights:
    """Weights of zero. This loop compiles faster than `np.zeros`."""
    totals = np.empty(count, np.int64)
    for index in range(count):
        totals[index] = 0
    return totals


@compiled
def part_weights(weights: Weights, partition: Partition) -> Weights:
    """The weight under each label."""
    labels, label_count = partition
    totals = empty_parts(label_count)
    for row in range(len(labels)):
        totals[labels[row]] += weights[row]
    return totals


@compiled
def entropy_sum(entropies: Floats, totals: Weights) -> float:
    """The sum of h(n)."""
    result = 0.0
    for total in totals:
        if total % UNIT:
            result += total / UNIT * np.log(total / UNIT)
        else:
            result += entropies[np.uint64(total >> FRACTION_BITS)]
    return result


@compiled
def occupied(totals: Weights) -> int:
    count = 0
    for total in totals:
        count += total > 0
    return count


@compiled
def complexity(scorer: Scorer, context: Weights, target_levels: int) -> float:
    """The cost of modelling a target apart in each part of a context."""
    if scorer.use_mdl:
        return (target_levels - 1) * (occupied(context) - 1) * float(np.log(scorer.size)) / 2
    costs, entropies, binary = scorer.context_costs, scorer.entropies, scorer.binary
    result = 0.0
    for total in context:
        count = (total + HALF) >> FRACTION_BITS
        if target_levels < costs.shape[0] and count < costs.shape[1]:
            result += costs[target_levels, count] - entropies[count]
        else:
            result += log_regret(count, target_levels, binary)
    return result


@compiled
def information(scorer: Scorer, first: Weights, second: Weights, joint: Weights) -> float:
    """The mutual information of two partitions, from their weights."""
    entropies = scorer.entropies
    margins = entropy_sum(entropies, first) + entropy_sum(entropies, second)
    return entropy_sum(entropies, joint) + scorer.size * float(np.log(scorer.size)) - margins


@compiled
def fit(scorer: Scorer, target: Partition, context: Partition) -> Term:
    """I(T;W) and its complexity, whose difference is F(T;W)."""
    weights = scorer.weights
    in_context = part_weights(weights, context)
    in_joint = part_weights(weights, joined(context, target))
    shared = information(scorer, part_weights(weights, target), in_context, in_joint)
    return shared, complexity(scorer, in_context, target[1])


@compiled
def pair_term(scorer: Scorer, first: Partition, second: Partition) -> Term:
    """I(X;Y) and its symmetrised complexity k."""
    in_first = part_weights(scorer.weights, first)
    in_second = part_weights(scorer.weights, second)
    in_joint = part_weights(scorer.weights, joined(first, second))
    return information(scorer, in_first, in_second, in_joint), pair_complexity(
        scorer, in_first, in_second
    )


@compiled
def pair_complexity(scorer: Scorer, first: Weights, second: Weights) -> float:
    """k, from the weights of the two margins."""
    undivided = empty_parts(1)
    for weight in first:
        undivided[0] += weight
    result = 0.0
    for target, context in ((first, second), (second, first)):
        result += complexity(scorer, context, len(target)) - complexity(
            scorer, undivided, len(target)
        )
    return result / 2

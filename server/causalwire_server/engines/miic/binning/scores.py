"""Information and complexity of partitions, from tables of h(n) = n ln n and of L(n, r)."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing
from causalwire_server.engines.miic import nml
from causalwire_server.engines.miic.binning.columns import MAX_CELLS
from causalwire_server.engines.miic.binning.partitions import Partition, joined
from causalwire_server.engines.miic.compiling import internal
from causalwire_server.engines.miic.table import Table
from causalwire_server.engines.problem import Floats

# Weights are in fixed point: their sums are exact, and a shift rounds them to a table's index.
FRACTION_BITS = 32
UNIT = 1 << FRACTION_BITS
HALF = UNIT // 2
_MAX_TABULATED_BITS = 14

Weights = NDArray[np.int64]
# Under the labels of two partitions, and under their joint labels.
Tabulation = tuple[Weights, Weights, Weights]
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
    return Scorer(weights, size, bool(use_mdl), nml.entropies(length), costs, nml.binary_regrets())


@cache
def _context_costs(length: int) -> Floats:
    return nml.regrets(MAX_CELLS, length) + nml.entropies(length)


@internal
def empty_parts(count: int) -> Weights:
    """Weights of zero. This loop compiles faster than `np.zeros`."""
    totals = np.empty(count, np.int64)
    for index in range(count):
        totals[index] = 0
    return totals


@internal
def part_weights(weights: Weights, partition: Partition) -> Weights:
    """The weight under each label."""
    labels, label_count = partition
    totals = empty_parts(label_count)
    for row in range(len(labels)):
        totals[labels[row]] += weights[row]
    return totals


@borrowing
def complexity(scorer: Scorer, context: Weights, target_levels: int) -> float:
    """The cost of modelling a target apart in each part of a context."""
    if scorer.use_mdl:
        occupied = 0
        for total in context:
            occupied += total > 0
        return (target_levels - 1) * (occupied - 1) * float(np.log(scorer.size)) / 2
    costs, entropies, binary = scorer.context_costs, scorer.entropies, scorer.binary
    result = 0.0
    for total in context:
        count = (total + HALF) >> FRACTION_BITS
        if target_levels < costs.shape[0] and count < costs.shape[1]:
            result += costs[target_levels, count] - entropies[count]
        else:
            result += nml.log_regret(count, target_levels, binary)
    return result


@borrowing
def information(scorer: Scorer, weights: Tabulation) -> float:
    """The mutual information of two partitions."""
    result = scorer.size * float(np.log(scorer.size))
    for which in range(3):
        totals, entropy = weights[which], 0.0
        for label in range(len(totals)):
            total = totals[label]
            if total & (UNIT - 1):
                entropy += total / UNIT * np.log(total / UNIT)
            else:
                entropy += scorer.entropies[np.uint64(total >> FRACTION_BITS)]
        result += entropy if which == 2 else -entropy
    return result


@internal
def tabulated(weights: Weights, target: Partition, context: Partition) -> Tabulation:
    """The weights under the labels of each partition, and of both."""
    (targets, target_count), (contexts, context_count) = target, context
    if target_count * context_count > len(weights):
        joint = part_weights(weights, joined(context, target))
        return part_weights(weights, target), part_weights(weights, context), joint
    # The margins of a small table are quicker to sum than to count.
    joint = empty_parts(context_count * target_count)
    for row in range(len(weights)):
        joint[contexts[row] * np.uint64(target_count) + targets[row]] += weights[row]
    in_target, in_context = empty_parts(target_count), empty_parts(context_count)
    for outer in range(context_count):
        for inner in range(target_count):
            weight = joint[np.uint64(outer * target_count + inner)]
            in_target[inner] += weight
            in_context[outer] += weight
    return in_target, in_context, joint


@internal
def fit(scorer: Scorer, target: Partition, context: Partition) -> Term:
    """I(T;W) and its complexity, whose difference is F(T;W)."""
    weights = tabulated(scorer.weights, target, context)
    return information(scorer, weights), complexity(scorer, weights[1], target[1])


@internal
def pair_term(scorer: Scorer, weights: Tabulation) -> Term:
    """I(X;Y) and its symmetrised complexity k."""
    undivided = empty_parts(int(np.int64(1)))
    for label in range(len(weights[0])):
        undivided[0] += weights[0][label]
    cost = 0.0
    for side in range(2):
        levels = len(weights[side])
        cost += complexity(scorer, weights[1 - side], levels) - complexity(
            scorer, undivided, levels
        )
    return information(scorer, weights), cost / 2

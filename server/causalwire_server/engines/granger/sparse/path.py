"""One target's penalised fits, from the strongest penalty down, and the choice among them.

Each minimises mean squared error / 2 + penalty (l1_ratio |b| + (1 - l1_ratio) b² / 2). Descent
visits only the *working* columns, which have ever been pulled from zero, and needs their rows of
the Gram matrix alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.context import Context
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.granger.sparse.design import Equation
from causalwire_server.engines.granger.sparse.products import (
    Products,
    correlate,
    factor,
    forward,
    gather,
)
from causalwire_server.engines.problem import Floats, Indices

L1_RATIO = {"lasso": 1.0, "elastic-net": 0.5}

_FREEDOM_PER_PICK = 4
_STEP, _MOST_STEPS = 0.88, 70
# The path ends once it holds this many more columns than its best fit, and twice as many.
_PATIENCE = 8
_TOLERANCE, _MOST_SWEEPS = 1e-9, 5000


class Choice(NamedTuple):
    """The fit that the criterion prefers.

    Attributes:
        support: The columns that it uses, with the target's own first.
        criterion: Its extended BIC.
    """

    support: Indices
    criterion: float
    penalty: float
    coefficients: Floats


class _Path(NamedTuple):
    """The problem, and the state of the descent.

    Attributes:
        own_count: The first working columns are the target's own past.
        own_share: The share of the penalty that those bear.
        working, weights: As long as all columns. `in_use` holds how many count.
        pull: Each candidate's product with the residuals; 0 for the working ones.
    """

    products: Products
    cross: Floats
    l1_ratio: float
    own_count: int
    own_share: float
    working: Indices
    weights: Floats
    in_use: Indices
    pull: Floats
    stop: NDArray[np.uint8]


def choose_fit(
    equation: Equation, l1_ratio: float, penalty: float | None, textbook: bool, context: Context
) -> Choice:
    """Take the least extended BIC (Chen and Chen, 2008).

    With a given `penalty` the path ends there, and the coefficients are that fit's.
    """
    own, cross, freedom = equation.own, equation.cross[0], equation.freedom
    working = np.empty(len(cross), np.int64)
    working[: len(own)] = own
    path = _Path(
        equation.products,
        cross,
        l1_ratio,
        len(own),
        # Were a persistent target's own past shrunk, other variables would stand in for it.
        float(textbook),
        working,
        np.zeros(len(cross)),
        np.array([len(own)]),
        np.zeros(equation.candidate_count),
        context.stop,
    )
    most = max(freedom - 2 * len(own) - 1, 0) // _FREEDOM_PER_PICK
    charge = float(np.log(freedom * equation.searched_count))
    choice = Choice(*_follow(path, freedom, charge, most, float(penalty or 0)))
    context.check()
    return choice


@compiled
def _follow(
    path: _Path, freedom: int, charge: float, most: int, fixed: float
) -> tuple[Indices, float, float, Floats]:
    width, own_count = len(path.cross), path.own_count
    rows = np.empty((own_count, width))
    for position in range(own_count):
        correlate(path.products, path.working[position], rows[position])
    rows, penalty = _solve(path, rows, 1 / path.l1_ratio)
    penalty = max(penalty / path.l1_ratio, EXACT) * (1 + 1e-6)

    used, support, weights = np.empty(width, np.int64), path.working.copy(), np.zeros(width)
    best_size, best_criterion, best_penalty, searching = own_count, np.inf, penalty, True
    for step in range(_MOST_STEPS + (fixed > 0)):
        if fixed and (penalty < fixed or step == _MOST_STEPS):
            penalty = fixed
        rows, _ = _solve(path, rows, penalty)
        size = 0
        for position in range(path.in_use[0]):
            used[size] = position
            size += position < own_count or path.weights[position] != 0
        picks, best_picks = size - own_count, best_size - own_count
        searching = searching and picks <= min(most, best_picks + max(best_picks, _PATIENCE))
        is_best = False
        if searching:
            criterion = freedom * np.log(_left_by(path, rows, used, size)) + charge * picks
            # Of the fits with one support, the last is the least shrunk.
            is_best = criterion <= best_criterion + 1e-6
            if is_best:
                best_size, best_criterion = size, criterion
                for position in range(size):
                    support[position] = path.working[used[position]]
        if is_best or fixed:
            best_penalty = penalty
            for position in range(path.in_use[0]):
                weights[path.working[position]] = path.weights[position]
        if penalty == fixed or not (searching or fixed) or path.stop[0]:
            break
        penalty *= _STEP
    return support[:best_size], best_criterion, best_penalty, weights


@compiled
def _solve(path: _Path, rows: Floats, penalty: float) -> tuple[Floats, float]:
    """Move on to another penalty. Returns the working rows, and the strongest pull on the rest."""
    l1, pull, working = penalty * path.l1_ratio, path.pull, path.working
    while True:
        count = path.in_use[0]
        _descend(path, rows, count, l1, penalty - l1)
        for column in range(len(pull)):
            pull[column] = path.cross[column]
        for position in range(count):
            weight = path.weights[position]
            if weight:
                for column in range(len(pull)):
                    pull[column] -= weight * rows[position, column]
        strongest = 0.0
        for position in range(count):
            if working[position] < len(pull):
                pull[working[position]] = 0
            if position < path.own_count and path.own_share:
                strongest = max(strongest, abs(path.cross[working[position]]))
        grown = count
        for column in range(len(pull)):
            strongest = max(strongest, abs(pull[column]))
            if abs(pull[column]) > l1:
                working[grown] = column
                grown += 1
        if grown == count or path.stop[0]:
            return rows, strongest
        if grown > len(rows):
            rows = _enlarged(rows, min(2 * grown, len(working)))
        for position in range(count, grown):
            correlate(path.products, working[position], rows[position])
        path.in_use[0] = grown


@compiled
def _enlarged(rows: Floats, count: int) -> Floats:
    result = np.empty((count, rows.shape[1]))
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            result[row, column] = rows[row, column]
    return result


@compiled
def _descend(path: _Path, rows: Floats, count: int, l1: float, l2: float) -> None:
    """Coordinate descent on the weights."""
    gram, weights, working = np.empty((count, count)), path.weights, path.working
    for one in range(count):
        for other in range(count):
            gram[one, other] = rows[one, working[other]]
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for one in range(count):
            share = path.own_share if one < path.own_count else 1.0
            pull = path.cross[working[one]] + gram[one, one] * weights[one]
            for other in range(count):
                pull -= gram[one, other] * weights[other]
            size = max(abs(pull) - l1 * share, 0.0) / (gram[one, one] + l2 * share + EXACT)
            weight = size if pull > 0 else -size
            moved = max(moved, abs(weight - weights[one]))
            weights[one] = weight
        if moved < _TOLERANCE or path.stop[0]:
            return


@compiled
def _left_by(path: _Path, rows: Floats, used: Indices, size: int) -> float:
    """The variance that least squares leaves: shrinkage would argue for needless columns."""
    lower, cross = np.empty((size, size)), np.empty(size)
    gather(rows, path.working, used, size, lower)
    factor(lower, size, EXACT)
    for position in range(size):
        cross[position] = path.cross[path.working[used[position]]]
    return max(1 - forward(lower, size, cross), 100 * EXACT)

"""Test every source, given the target's own past and the other sources that its fit picked.

The tests are by least squares, so shrinkage does not bias them, and a source that the penalty left
at zero gets a score like any other.
"""

from typing import NamedTuple

import numpy as np

from causalwire_server.engines.compiled import compiled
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

# A column of which the controls leave less than this is no direction of its own.
_SPANNED = 1e-10
_COPY = 1 - 1e-9


class Additions(NamedTuple):
    """Each source added to one target's controls. Every array's first axis is the sources.

    Attributes:
        whitening: Shape (depth, depth): from its columns, net of the controls, to orthonormal ones.
        effects: Shape (responses, depth): each response's coordinates along those.
        left: Shape (responses,): what remains of their squared lengths.
        rank: The independent columns in its regression.
        picks: The controls in it that the fit picked.
        on_controls: Shape (depth, controls): its columns' coefficients on the controls.
    """

    whitening: Floats
    effects: Floats
    left: Floats
    rank: Indices
    picks: Indices
    on_controls: Floats


def add_each_source(equation: Equation, controls: Indices, columns_of: Indices) -> Additions:
    """`controls` start with the target's own columns."""
    count, depth = columns_of.shape
    result = Additions(
        np.zeros((count, depth, depth)),
        np.empty((count, len(equation.cross), depth)),
        np.empty((count, len(equation.cross))),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.zeros((count, depth, len(controls))),
    )
    _add_each(
        equation.products,
        _Target(equation.by_source, equation.cross, equation.squares, len(equation.own)),
        controls,
        columns_of,
        equation.candidate_count,
        result,
    )
    return result


class _Target(NamedTuple):
    by_source: Floats
    cross: Floats
    squares: Floats
    own_count: int


@compiled
def _add_each(
    products: Products,
    target: _Target,
    controls: Indices,
    columns_of: Indices,
    candidate_count: int,
    result: Additions,
) -> None:
    total, depth, responses = len(controls), columns_of.shape[1], len(target.cross)
    rows = np.empty((total, target.cross.shape[1]))
    for position in range(total):
        correlate(products, controls[position], rows[position])
    kept, lower = np.empty(total, np.int64), np.empty((total, total))
    explained, left = np.empty((responses, total)), np.empty(responses)
    overlap, among = np.empty((depth, total)), np.empty((depth, depth))
    factored_all, rank = False, 0

    for source in range(len(columns_of)):
        columns, count = columns_of[source], 0
        # A pick stands aside for its own source's test, and for that of any exact copy.
        for position in range(total):
            is_alike = False
            for column in columns:
                is_alike |= 0 <= column < candidate_count and abs(rows[position, column]) > _COPY
            kept[count] = position
            count += position < target.own_count or not is_alike
        if count < total or not factored_all:
            factored_all, rank = count == total, 0
            gather(rows, controls, kept, count, lower)
            factor(lower, count, EXACT)
            for position in range(count):
                rank += lower[position, position] > 0
                for response in range(responses):
                    explained[response, position] = target.cross[response, controls[kept[position]]]
            for response in range(responses):
                left[response] = target.squares[response] - forward(
                    lower, count, explained[response]
                )

        result.rank[source], result.picks[source] = rank, count - target.own_count
        for one in range(depth):
            is_there = columns[one] >= 0
            result.rank[source] += is_there
            for position in range(count):
                overlap[one, position] = rows[kept[position], columns[one]] * is_there
            forward(lower, count, overlap[one])
            for other in range(one + 1):
                among[one, other] = target.by_source[source, one, other]
                among[one, other] -= _dot(overlap[one], overlap[other], count)
            for response in range(responses):
                whole = target.cross[response, columns[one]] * is_there
                shared = _dot(overlap[one], explained[response], count)
                result.effects[source, response, one] = whole - shared
            _backward(lower, count, overlap[one], kept, result.on_controls[source, one])
        factor(among, depth, _SPANNED)
        for response in range(responses):
            gained = forward(among, depth, result.effects[source, response])
            result.left[source, response] = max(left[response] - gained, EXACT)
        for one in range(depth):
            result.whitening[source, one, one] = 1
            forward(among, depth, result.whitening[source, one])


@compiled
def _dot(one: Floats, other: Floats, count: int) -> float:
    total = 0.0
    for position in range(count):
        total += one[position] * other[position]
    return total


@compiled
def _backward(lower: Floats, count: int, vector: Floats, places: Indices, result: Floats) -> None:
    """From whitened coordinates to coefficients, which go to their `places`."""
    for row in range(count - 1, -1, -1):
        rest = vector[row]
        for later in range(row + 1, count):
            rest -= lower[later, row] * result[places[later]]
        result[places[row]] = rest / lower[row, row] if lower[row, row] else 0.0

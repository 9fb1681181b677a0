"""Bayes factors for adding each predictor to a linear regression, at every step of a chain.

Coefficients have independent normal priors in units of the noise, whose variance is integrated out.
The state is the Cholesky factor of the base, extended across all predictors. It has as many rows
as the base has features, so a step costs time in proportion to the number of predictors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.averaging.chain import FINISHED, SIZE, Chain, advance
from causalwire_server.engines.compiled import compiled, inlined
from causalwire_server.engines.elementary import log
from causalwire_server.engines.problem import Floats, Indices

_CACHED_CELLS = 2**20
# No fit counts as better than this share of the response's variance, so that scores stay finite.
_LEAST_UNEXPLAINED = 1e-10


class Design(NamedTuple):
    """A regression, with whatever is in every model already regressed out.

    Attributes:
        predictors: Shape (rows, features).
        response: Shape (rows,).
        squares, cross: Each predictor's product with itself, and with the response.
        ridges: The noise variance over each coefficient's prior variance.
        response_squares: The response's product with itself.
        degrees_of_freedom: Those left to the response.
        tempering: The power to which the likelihood is raised.
        gram_rows, gram_owners: Rows of the Gram matrix that were needed so far, and whose they are.
    """

    predictors: Floats
    response: Floats
    squares: Floats
    cross: Floats
    ridges: Floats
    response_squares: float
    degrees_of_freedom: float
    tempering: float
    gram_rows: Floats
    gram_owners: Indices


def design_of(
    predictors: Floats,
    response: Floats,
    ridges: Floats,
    degrees_of_freedom: float,
    tempering: float,
) -> Design:
    count = predictors.shape[1]
    slots = min(count, max(64, _CACHED_CELLS // count))
    return Design(
        predictors,
        response,
        np.einsum("tk,tk->k", predictors, predictors),
        response @ predictors,
        ridges,
        float(response @ response) + 1e-300,
        float(degrees_of_freedom),
        float(tempering),
        np.empty((slots, count)),
        np.full(slots, -1),
    )


@compiled
def run_chain(design: Design, stop: NDArray[np.uint8], chain: Chain) -> None:
    count, most = len(design.ridges), len(chain.base)
    factor = np.empty((most, count))
    # At each depth of the base: what is left of the predictors' squares and cross products.
    squares, cross = np.empty((most + 1, count)), np.empty((most + 1, count))
    unexplained = np.empty(most + 1)
    ridges, tempering = design.ridges, design.tempering
    for feature in range(count):
        squares[0, feature] = design.squares[feature] + ridges[feature] / tempering
        cross[0, feature] = design.cross[feature]
    unexplained[0] = design.response_squares
    floor = _LEAST_UNEXPLAINED * design.response_squares
    exponent = tempering * design.degrees_of_freedom / 2
    log_odds, effect = chain.log_odds, chain.effect

    kept = 0
    while kept != FINISHED and not stop[0]:
        size = chain.counters[SIZE]
        for depth in range(kept, size):
            feature = chain.base[depth]
            _factor_row(design, factor, depth, feature)
            scale = 1 / np.sqrt(max(squares[depth, feature], ridges[feature]))
            explained = cross[depth, feature] * scale
            unexplained[depth + 1] = max(unexplained[depth] - explained**2, floor)
            for other in range(count):
                entry = factor[depth, other] * scale
                factor[depth, other] = entry
                squares[depth + 1, other] = squares[depth, other] - entry * entry
                cross[depth + 1, other] = cross[depth, other] - entry * explained
        left = unexplained[size]
        for feature in range(count):
            inverse = 1 / max(squares[size, feature], ridges[feature])
            effect[feature] = cross[size, feature] * inverse
            share = max(left - cross[size, feature] * effect[feature], floor) * (1 / left)
            log_odds[feature] = 0.5 * log(ridges[feature] * inverse / tempering) - exponent * log(
                share
            )
        kept = advance(chain)


@inlined
def _factor_row(design: Design, factor: Floats, depth: int, feature: int) -> None:
    """A row of the Gram matrix, less what the earlier rows of the factor account for."""
    predictors, gram_rows = design.predictors, design.gram_rows
    slot, count = feature % len(gram_rows), factor.shape[1]
    if design.gram_owners[slot] != feature:
        design.gram_owners[slot] = feature
        for other in range(count):
            gram_rows[slot, other] = 0
        for row in range(len(predictors)):
            value = predictors[row, feature]
            if value != 0:
                for other in range(count):
                    gram_rows[slot, other] += value * predictors[row, other]
    for other in range(count):
        factor[depth, other] = gram_rows[slot, other]
    for earlier in range(depth):
        overlap = factor[earlier, feature]
        for other in range(count):
            factor[depth, other] -= overlap * factor[earlier, other]

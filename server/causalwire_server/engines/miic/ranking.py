"""Find the node that best explains an edge away.

The rule is written once, in `assess`. Numba compiles it for discrete tables, where a term takes
about a microsecond. For tables with continuous nodes it runs as it stands, on a `MixedWorkspace`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing, compiled
from causalwire_server.engines.miic import counting
from causalwire_server.engines.miic.counting import NEGLIGIBLE, NO_NODE, Counter, corrected
from causalwire_server.engines.problem import Flags, Floats, Indices

_TIE = 1e-12

# What to work out for each edge of a `Batch`.
TERM, BEST_CANDIDATE, THREE_POINT = range(3)
# Columns of `Batch.results`. The first three are those of the term given U and the chosen node.
INFORMATION, COMPLEXITY, SAMPLE_COUNT, NODE, RANK, CONTRIBUTION = range(6)
RESULT_COLUMNS = 6


class Batch(NamedTuple):
    """Some edges X-Y, each with contributors U.

    Attributes:
        task: `TERM` for I(X;Y|U); `BEST_CANDIDATE`; or `THREE_POINT`, for the one candidate.
        ends: Shape (edges, 2).
        given: Shape (edges, most contributors), padded with `NO_NODE`.
        candidates: Shape (edges, nodes).
        results: Shape (edges, `RESULT_COLUMNS`).
    """

    task: int
    ends: Indices
    given: Indices
    candidates: Flags
    results: Floats


def focus(space: Any, x: int, y: int, contributors: Indices) -> Any:
    """Turn to the edge X-Y with contributors U."""
    return space.focus(x, y, contributors)


def sides(space: Any, z: int) -> Any:
    """I'(X;Y|U), I'(X;Z|U) and I'(Y;Z|U), on the rows complete in all of them.

    The last may be 0 where the second does not exceed the first.
    """
    return space.sides(z)


def given(space: Any, z: int) -> Any:
    """The information, complexity and sample count of X and Y given U and Z, if there is a Z."""
    return space.given(z)


def is_unbiased(space: Any, z: int) -> Any:
    """Whether the rows that Z's holes leave are still a fair sample of X and Y."""
    return space.is_unbiased(z)


overload(focus, inline="always")(
    lambda space, x, y, u: lambda space, x, y, u: counting.focus(space, x, y, u)
)
overload(sides, inline="always")(lambda space, z: lambda space, z: counting.sides(space, z))
overload(given, inline="always")(lambda space, z: lambda space, z: counting.given(space, z))
overload(is_unbiased, inline="always")(
    lambda space, z: lambda space, z: counting.is_unbiased(space, z)
)


def assess(
    space: Any, batch: Batch, pairwise: Floats, scratch: Floats, stop: NDArray[np.uint8]
) -> None:
    """Fill in the batch's results. `scratch` has shape (2, nodes)."""
    node_count = len(pairwise)
    bases, bounds = scratch[0], scratch[1]
    for edge in range(len(batch.ends)):
        x, y, result = batch.ends[edge, 0], batch.ends[edge, 1], batch.results[edge]
        focus(space, x, y, batch.given[edge])
        result[NODE], result[RANK], result[CONTRIBUTION] = NO_NODE, 0, 0
        if batch.task == TERM:
            information, complexity, count = given(space, int(NO_NODE))
            result[INFORMATION], result[COMPLEXITY], result[SAMPLE_COUNT] = (
                information,
                complexity,
                count,
            )
            continue

        # A rank is at most the softened minimum of the other two sides' leads over this one.
        for z in range(node_count):
            bounds[z] = 0
            if batch.candidates[edge, z] and not stop[0]:
                bases[z], first, second = sides(space, z)
                lead, other_lead = first - bases[z], second - bases[z]
                if batch.task == THREE_POINT:
                    bounds[z] = np.inf
                elif bases[z] > 0 and min(lead, other_lead) > 0:
                    bounds[z] = min(lead, other_lead) - np.log1p(np.exp(-abs(lead - other_lead)))
                    bounds[z] = min(bounds[z], bases[z])

        # So the costly last term is needed only while a bound reaches the best rank so far. Equal
        # ranks go to the node that shares the most with both ends, which is therefore tried first.
        while not stop[0]:
            z = int(NO_NODE)
            for other in range(node_count):
                if bounds[other] > 0 and (
                    z == NO_NODE
                    or bounds[other] > bounds[z] + _TIE
                    or (
                        bounds[other] > bounds[z] - _TIE
                        and pairwise[x, other] + pairwise[y, other]
                        > pairwise[x, z] + pairwise[y, z]
                    )
                ):
                    z = other
            if z == NO_NODE or bounds[z] <= result[RANK] + _TIE:
                break
            bound, bounds[z] = bounds[z], 0
            if not is_unbiased(space, z):
                continue
            information, complexity, count = given(space, z)
            three_point = bases[z] - corrected(information, complexity)
            three_point *= abs(three_point) > NEGLIGIBLE
            if batch.task == THREE_POINT or min(three_point, bound) > result[RANK] + _TIE:
                result[INFORMATION], result[COMPLEXITY], result[SAMPLE_COUNT] = (
                    information,
                    complexity,
                    count,
                )
                result[NODE], result[RANK], result[CONTRIBUTION] = (
                    z,
                    min(three_point, bound),
                    three_point,
                )


_assess_compiled = borrowing(assess)


@compiled
def assess_discrete(counter: Counter, batch: Batch, stop: NDArray[np.uint8]) -> None:
    scratch = np.zeros((2, len(counter.pairwise)))
    _assess_compiled(counting.new_workspace(counter), batch, counter.pairwise, scratch, stop)

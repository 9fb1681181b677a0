"""The terms of an edge: counted where all their nodes are discrete, and otherwise looked up."""

from typing import NamedTuple

from causalwire_server.engines.compiled import inlined
from causalwire_server.engines.miic import counting
from causalwire_server.engines.miic.counting import BASE, GIVEN, X_SIDE, Y_SIDE, Scorer, Workspace
from causalwire_server.engines.miic.memo import (
    FIRST_END,
    FIRST_GIVEN,
    REQUIRED,
    SECOND_END,
    TESTED,
    Memo,
    Requests,
    look_up,
)
from causalwire_server.engines.miic.partitions import Columns
from causalwire_server.engines.miic.table import NO_NODE
from causalwire_server.engines.problem import Flags, Indices

# Beside the kinds of `counting`: how far Z's holes move the distribution of X and Y.
DIVERGENCE = GIVEN + 1


class Terms(NamedTuple):
    """A table, and one thread's means to measure it. The flags are by node."""

    is_continuous: Flags
    has_holes: Flags
    columns: Columns
    scorer: Scorer
    memo: Memo
    space: Workspace
    requests: Requests


@inlined
def term(terms: Terms, nodes: Indices, kind: int, z: int) -> tuple[float, float]:
    """Information and complexity, or NaN if they had to be requested.

    `nodes` are X, Y and U, on which the workspace is focused. Y as Z gives the edge's own term.
    """
    is_continuous = terms.is_continuous
    first, second, required, tested, last_given = nodes[0], nodes[1], NO_NODE, NO_NODE, NO_NODE
    if z == second:
        kind = X_SIDE
    elif kind == BASE:
        required = z
    elif kind == X_SIDE:
        second, required = z, second
    elif kind == Y_SIDE:
        first, required = z, first
    elif kind == GIVEN:
        last_given = z
    else:
        tested = z

    is_binned = is_continuous[first] or is_continuous[second]
    if kind != DIVERGENCE:
        is_binned |= kind == GIVEN and is_continuous[z]
        for index in range(2, len(nodes)):
            is_binned |= is_continuous[nodes[index]]
    if not is_binned:
        if kind == DIVERGENCE:
            return counting.divergence(terms.columns, terms.space, nodes, z), 0.0
        return counting.term(terms.columns, terms.scorer, terms.space, nodes, kind, z)

    draft = terms.requests.nodes[terms.requests.made[0]]
    draft[FIRST_END], draft[SECOND_END], draft[TESTED] = first, second, tested
    draft[REQUIRED] = required if required != NO_NODE and terms.has_holes[required] else NO_NODE
    draft[FIRST_GIVEN] = last_given
    for index in range(2, len(draft) - FIRST_GIVEN + 1):
        draft[FIRST_GIVEN + index - 1] = nodes[index] if index < len(nodes) else NO_NODE
    return look_up(terms.memo, terms.requests)

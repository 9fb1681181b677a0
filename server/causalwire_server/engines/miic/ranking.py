"""Find the node that best explains an edge away.

A candidate Z ranks by the least of what it takes from I'(X;Y|U), and of the softened lead of
I'(X;Z|U) and I'(Y;Z|U) over that base, all on the rows that have Z. Each term lowers a bound on
the rank, so the next term is always one of the candidate with the highest bound, and most are
never needed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import borrowing, inlined
from causalwire_server.engines.miic.compiling import borrowing_entry
from causalwire_server.engines.miic.counting import BASE, GIVEN, X_SIDE, Y_SIDE, focus, rows_with
from causalwire_server.engines.miic.table import NO_NODE
from causalwire_server.engines.miic.terms import DIVERGENCE, Terms, term
from causalwire_server.engines.miic.tournament import Tournament, play_all, set_priority
from causalwire_server.engines.problem import Flags, Floats, Indices

# Corrected information below this is rounding.
NEGLIGIBLE = 1e-9
UNMEASURED = -1.0
_TIE = 1e-12

# Columns of the results. The first three are those of the term given U and the chosen node.
INFORMATION, COMPLEXITY, SAMPLE_COUNT, NODE, RANK, CONTRIBUTION = range(6)
RESULT_COLUMNS = 6
# In place of a node: the edge lacks terms, which have been requested.
PENDING = NO_NODE - 1

# What a candidate needs next.
_WEAKER_SIDE, _STRONGER_SIDE, _LAST_TERM = range(3)


class Batch(NamedTuple):
    """Some edges X-Y, each with contributors U, and with candidates, a middle node or neither.

    Attributes:
        nodes: Shape (edges, 2 + most contributors): X, Y and U, padded with `NO_NODE`.
        candidates: Shape (edges, nodes or 0): those of which the best is wanted.
        middles: Each edge's, or `NO_NODE`: the node whose contribution is wanted, even if negative.
    """

    nodes: Indices
    candidates: Flags
    middles: Indices

    def only(self, edges: slice | Flags) -> "Batch":
        return Batch(self.nodes[edges], self.candidates[edges], self.middles[edges])


class Contest(NamedTuple):
    """Scratch for the candidates of an edge that are still in the running."""

    nodes: Indices
    needs: Indices
    winners: Indices
    bounds: Floats
    preferences: Floats
    bases: Floats
    leads: Floats


def new_contest(size: int) -> Contest:
    nodes, needs, winners = np.empty((3, 2 * size), np.int64)
    return Contest(nodes, needs, winners, *np.empty((4, size)))


@borrowing_entry
def assess(
    terms: Terms,
    pairwise: Floats,
    batch: Batch,
    patience: int,
    contest: Contest,
    results: Floats,
    stop: NDArray[np.uint8],
) -> None:
    """Fill in `results`, shape (edges, `RESULT_COLUMNS`).

    Args:
        pairwise: The corrected information of each pair, or `UNMEASURED`.
        patience: An edge goes on past so many unknown terms, to request likely further ones.
    """
    present_bits, requested = terms.columns.present_bits, terms.requests.made
    for edge in range(len(results)):
        if stop[0]:
            return
        nodes, result, z = batch.nodes[edge], results[edge], batch.middles[edge]
        size = 2
        while size < len(nodes) and nodes[size] != NO_NODE:
            size += 1
        nodes, before = nodes[:size], requested[0]
        focus(present_bits, terms.space, nodes)
        result[NODE] = NO_NODE
        if z == NO_NODE and not batch.candidates.shape[1]:
            result[INFORMATION], result[COMPLEXITY] = term(terms, nodes, int(BASE), nodes[1])
            result[SAMPLE_COUNT] = rows_with(present_bits, terms.space.rows, nodes[1])
            count = 0
        elif z == NO_NODE:
            count = _enter(terms, pairwise, nodes, batch.candidates[edge], contest)
        else:
            # A contest of one, which any contribution wins.
            information, complexity = term(terms, nodes, int(BASE), z)
            contest.nodes[0], contest.needs[0] = z, _LAST_TERM
            contest.bounds[0], contest.bases[0] = np.inf, _corrected(information, complexity)
            contest.preferences[0], result[RANK], count = 0, -np.inf, 1
        if count and requested[0] == before:
            _choose(terms, pairwise, nodes, contest, count, before + patience, result)
        if requested[0] > before:
            result[NODE] = PENDING


@borrowing
def _corrected(information: float, complexity: float) -> float:
    return 0.0 if information - complexity <= NEGLIGIBLE else information - complexity


@borrowing
def _bound(base: float, lead: float, other_lead: float) -> float:
    """The softened minimum of the two leads, up to the base. 0 unless both are known and ahead."""
    if not (lead > 0 and other_lead > 0):
        return 0.0
    least = lead if lead < other_lead else other_lead
    if least > base + 1 or other_lead == np.inf:
        return least if least < base else base
    softened = least - np.log1p(np.exp(-abs(lead - other_lead)))
    return softened if softened < base else base


@inlined
def _enter(
    terms: Terms, pairwise: Floats, nodes: Indices, candidates: Flags, contest: Contest
) -> int:
    """Enter the candidates whose first bound is above 0, and return their number."""
    has_holes, x, y = terms.has_holes, nodes[0], nodes[1]
    is_marginal = len(nodes) == 2 and not (has_holes[x] or has_holes[y])
    shared_base = pairwise[x, y] if is_marginal else UNMEASURED
    count = 0
    for z in range(len(candidates)):
        if not candidates[z]:
            continue
        base = shared_base
        if has_holes[z] or base == UNMEASURED:
            base = _corrected(*term(terms, nodes, int(BASE), z if has_holes[z] else y))
            shared_base = shared_base if has_holes[z] else base
        with_x, with_y = pairwise[x, z], pairwise[y, z]
        bound, need = base, _WEAKER_SIDE
        if is_marginal and not has_holes[z] and with_x != UNMEASURED and with_y != UNMEASURED:
            bound, need = _bound(base, with_x - base, with_y - base), _LAST_TERM
        if bound > 0:
            contest.nodes[count], contest.needs[count] = z, need
            contest.bounds[count], contest.bases[count] = bound, base
            # Equal ranks go to the node that shares the most with both ends.
            contest.preferences[count] = with_x * (with_x > 0) + with_y * (with_y > 0)
            count += 1
    return count


@inlined
def _choose(
    terms: Terms,
    pairwise: Floats,
    nodes: Indices,
    contest: Contest,
    count: int,
    most_requests: int,
    result: Floats,
) -> None:
    """Work out terms until no bound is above the best rank."""
    tournament = Tournament(contest.winners, contest.bounds[:count], contest.preferences, _TIE)
    play_all(tournament)
    while terms.requests.made[0] < most_requests:
        entry = contest.winners[1]
        z, need = contest.nodes[entry], contest.needs[entry]
        base, bound = contest.bases[entry], contest.bounds[entry]
        if bound <= result[RANK] + _TIE:
            return
        if need == _LAST_TERM:
            _try(terms, nodes, z, base, bound, result)
            bound = -np.inf
        else:
            # The end that shares less with Z is the likelier to rule it out.
            x_is_weaker = pairwise[nodes[0], z] <= pairwise[nodes[1], z]
            side = X_SIDE if x_is_weaker == (need == _WEAKER_SIDE) else Y_SIDE
            lead = _corrected(*term(terms, nodes, side, z)) - base
            bound = _bound(base, lead, np.inf if need == _WEAKER_SIDE else contest.leads[entry])
            contest.leads[entry], contest.needs[entry] = lead, need + 1
        set_priority(tournament, entry, bound)


@inlined
def _try(terms: Terms, nodes: Indices, z: int, base: float, bound: float, result: Floats) -> None:
    """Make Z the result if it ranks highest so far, and its holes leave X and Y unbiased."""
    information, complexity = term(terms, nodes, int(GIVEN), z)
    three_point = base - _corrected(information, complexity)
    three_point *= abs(three_point) > NEGLIGIBLE
    rank = bound if bound < three_point else three_point
    if not rank > result[RANK] + _TIE:
        return
    present_bits, rows = terms.columns.present_bits, terms.space.rows
    all_rows, count = rows_with(present_bits, rows, nodes[0]), rows_with(present_bits, rows, z)
    if terms.has_holes[z] and count <= 2:
        return
    if count < all_rows and not term(terms, nodes, int(DIVERGENCE), z)[0] <= np.log(count):
        return
    result[INFORMATION], result[COMPLEXITY], result[SAMPLE_COUNT] = information, complexity, count
    result[NODE], result[RANK], result[CONTRIBUTION] = z, rank, three_point

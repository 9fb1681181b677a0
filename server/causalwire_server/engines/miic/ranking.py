"""Find the node that best explains an edge away.

A candidate Z ranks by the least of what it takes from I'(X;Y|U), and of the softened lead of
I'(X;Z|U) and I'(Y;Z|U) over that base, all on the rows that have Z. Each term lowers a bound on
the rank, so the next term is always one of the candidate with the highest bound, and most are
never needed. The winner is passed over if its holes leave a biased sample of X and Y.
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

# What a candidate needs next, in order. The last is the test of its holes.
_BASE, _WEAKER_SIDE, _STRONGER_SIDE, _GIVEN, _FAIRNESS = range(5)
# Above any preference: a candidate whose rank is known wins a tie with one that may only reach it.
_RANKED = 1e15


class Batch(NamedTuple):
    """Some edges X-Y, each with contributors U, and with candidates or a middle node.

    Attributes:
        nodes: Shape (edges, 2 + most contributors): X, Y and U, padded with `NO_NODE`.
        candidates: Shape (edges, nodes or 0): those of which the best is wanted.
        middles: Each edge's, where there are no candidates: the node whose contribution is wanted,
            even if it is negative. Y itself stands for none, and gives just the edge's own term.
    """

    nodes: Indices
    candidates: Flags
    middles: Indices

    def only(self, edges: slice | Flags) -> Batch:
        return Batch(self.nodes[edges], self.candidates[edges], self.middles[edges])


class Contest(NamedTuple):
    """Scratch for the candidates of an edge that are in the running.

    Attributes:
        found: Shape (candidates, `RESULT_COLUMNS`): what each would give as the result.
        bases, leads: I'(X;Y|U), and the weaker side's lead over it.
    """

    needs: Indices
    winners: Indices
    bounds: Floats
    preferences: Floats
    bases: Floats
    leads: Floats
    found: Floats


def new_contest(size: int) -> Contest:
    needs, winners = np.empty((2, 2 * size), np.int64)
    bounds, preferences, bases, leads = np.zeros((4, size))
    return Contest(
        needs, winners, bounds, preferences, bases, leads, np.zeros((size, RESULT_COLUMNS))
    )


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
    requested = terms.requests.made
    for edge in range(len(results)):
        if stop[0]:
            return
        nodes, size, before = batch.nodes[edge], 2, requested[0]
        while size < len(nodes) and nodes[size] != NO_NODE:
            size += 1
        nodes = nodes[:size]
        focus(terms.columns.present_bits, terms.space, nodes)
        if batch.candidates.shape[1]:
            count = _enter(terms.has_holes, pairwise, nodes, batch.candidates[edge], contest)
            least_rank = _TIE
        else:
            # A contest of one, which any contribution wins.
            count, least_rank = 1, -np.inf
            contest.found[0, NODE], contest.bounds[0], contest.bases[0] = (
                batch.middles[edge],
                np.inf,
                0,
            )
            contest.needs[0] = _GIVEN if batch.middles[edge] == nodes[1] else _BASE
        winner = _winner(terms, pairwise, nodes, contest, count, least_rank, patience, stop)
        if requested[0] > before or winner == NO_NODE:
            results[edge, NODE] = PENDING if requested[0] > before else NO_NODE
        else:
            for column in range(RESULT_COLUMNS):
                results[edge, column] = contest.found[winner, column]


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


@borrowing
def _enter(
    has_holes: Flags, pairwise: Floats, nodes: Indices, candidates: Flags, contest: Contest
) -> int:
    """Enter the candidates that the pairs' own terms do not rule out, and return their number."""
    x, y, count = nodes[0], nodes[1], 0
    base = pairwise[x, y]
    is_marginal = len(nodes) == 2 and not (has_holes[x] or has_holes[y])
    for z in range(len(candidates)):
        if not candidates[z]:
            continue
        with_x, with_y, bound, need = pairwise[x, z], pairwise[y, z], np.inf, _BASE
        if is_marginal and not has_holes[z] and with_x != UNMEASURED and with_y != UNMEASURED:
            bound, need = _bound(base, with_x - base, with_y - base), _GIVEN
        if bound > 0:
            contest.found[count, NODE], contest.needs[count] = z, need
            contest.bounds[count], contest.bases[count] = bound, base
            # Equal ranks go to the node that shares the most with both ends.
            contest.preferences[count] = with_x * (with_x > 0) + with_y * (with_y > 0)
            count += 1
    return count


@inlined
def _winner(
    terms: Terms,
    pairwise: Floats,
    nodes: Indices,
    contest: Contest,
    count: int,
    least_rank: float,
    patience: int,
    stop: NDArray[np.uint8],
) -> int:
    """The entry with the highest rank above `least_rank`, or `NO_NODE`.

    The first steps give each entry its base, and the later ones each take the leader one term
    further. They share a loop, so that the code of `term` is compiled into one place.
    """
    x, y, present_bits, rows = nodes[0], nodes[1], terms.columns.present_bits, terms.space.rows
    tournament = Tournament(contest.winners, contest.bounds[:count], contest.preferences, _TIE)
    requested, complete_base = terms.requests.made, UNMEASURED
    before = requested[0]
    for step in range(count * (_FAIRNESS + 2)):
        if step == count:
            if requested[0] > before:
                break
            play_all(tournament)
        entry = step if step < count else contest.winners[1]
        need, base, bound = contest.needs[entry], contest.bases[entry], contest.bounds[entry]
        found = contest.found[entry]
        z = int(found[NODE])
        if step < count and need != _BASE:
            continue
        is_over = step >= count and (bound <= least_rank or requested[0] >= before + patience)
        if is_over or stop[0]:
            break

        kind, has_holes = GIVEN, terms.has_holes[z] and z != y
        if need == _BASE:
            kind, z = BASE, z if has_holes else y
        elif need < _GIVEN:
            # The end that shares less with Z is the likelier to rule it out.
            x_is_weaker = pairwise[x, z] <= pairwise[y, z]
            kind = X_SIDE if x_is_weaker == (need == _WEAKER_SIDE) else Y_SIDE
        elif need == _FAIRNESS:
            kind, found[SAMPLE_COUNT] = DIVERGENCE, rows_with(present_bits, rows, z)
            if not has_holes or 2 < found[SAMPLE_COUNT] == rows_with(present_bits, rows, y):
                return entry

        if need == _BASE and not has_holes and complete_base != UNMEASURED:
            value = complete_base
        elif need == _FAIRNESS and found[SAMPLE_COUNT] <= 2:
            value = np.inf
        else:
            information, complexity = term(terms, nodes, kind, z)
            value = information if need == _FAIRNESS else _corrected(information, complexity)
            if need == _GIVEN:
                found[INFORMATION], found[COMPLEXITY] = information, complexity

        # An unknown term is NaN, which fails every comparison and so drops the entry.
        contest.needs[entry] = need + 1
        if need == _BASE:
            contest.bases[entry], complete_base = value, complete_base if has_holes else value
            if least_rank > 0:
                contest.bounds[entry] = value if value > 0 else 0
            else:
                contest.needs[entry] = _GIVEN
            continue
        if need < _GIVEN:
            other_lead = np.inf if need == _WEAKER_SIDE else contest.leads[entry]
            bound, contest.leads[entry] = _bound(base, value - base, other_lead), value - base
        elif need == _GIVEN:
            found[CONTRIBUTION] = taken = (base - value) * (abs(base - value) > NEGLIGIBLE)
            found[RANK] = bound = bound if bound < taken else taken
            contest.preferences[entry] = _RANKED - step
        elif value <= np.log(found[SAMPLE_COUNT]):
            return entry
        else:
            bound = least_rank
        set_priority(tournament, entry, bound if bound > least_rank else least_rank)
    return NO_NODE

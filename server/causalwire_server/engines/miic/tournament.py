"""A priority queue over a fixed set of entries, whose priorities may change."""

from typing import NamedTuple

from causalwire_server.engines.compiled import borrowing
from causalwire_server.engines.problem import Floats, Indices


class Tournament(NamedTuple):
    """Of priorities within `tolerance`, the higher preference wins, and then the earlier entry.

    Attributes:
        winners: Twice as long as there are entries. Match m is between the winners of 2m and
            2m + 1, and the entries themselves fill the second half. So `winners[1]` leads.
    """

    winners: Indices
    priorities: Floats
    preferences: Floats
    tolerance: float


@borrowing
def play_all(tournament: Tournament) -> None:
    count = len(tournament.priorities)
    for entry in range(count):
        tournament.winners[count + entry] = entry
    for match in range(count - 1, 0, -1):
        _play(tournament, match)


@borrowing
def set_priority(tournament: Tournament, entry: int, priority: float) -> None:
    tournament.priorities[entry] = priority
    match = (len(tournament.priorities) + entry) >> 1
    while match:
        before = tournament.winners[match]
        # Later matches stand, if this entry neither reached them nor does now.
        if _play(tournament, match) == before and before != entry:
            break
        match >>= 1


@borrowing
def _play(tournament: Tournament, match: int) -> int:
    winners, priorities, preferences, tolerance = tournament
    winner, other = winners[2 * match], winners[2 * match + 1]
    lead = priorities[winner] - priorities[other]
    if abs(lead) <= tolerance:
        lead = preferences[winner] - preferences[other]
    if lead < 0 or (lead == 0 and other < winner):
        winner = other
    winners[match] = winner
    return winner  # type: ignore[no-any-return]

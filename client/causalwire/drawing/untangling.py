"""Nudge nodes off the edges of others, which they would seem to be part of."""

import numpy as np
from numpy.typing import NDArray

from causalwire.drawing.stress import Pairs, Points, Spots, straddles
from causalwire.drawing.style import THEME

_MOST_EDGES = 200
# How far a node may move in each sweep, and the trial moves as shares of that.
_REACHES = (70, 55, 40, 25, 12)
_MOVES = np.sqrt(np.arange(32) / 31) * np.exp(2.39996j * np.arange(32))
_EDGE_CLEARANCE = THEME.node_height / 2 + 11
_SHORTEST_EDGE = 34
_NODE_CLEARANCE = 18


def untangle(points: Points, pairs: Pairs, widths: Points, free: NDArray[np.bool_]) -> Points:
    """Move each free node in turn to the nearby place that reads best."""
    if not 2 < len(pairs) <= _MOST_EDGES:
        return points
    homes = points[:, 0] + 1j * points[:, 1]
    spots = homes.copy()
    for reach in _REACHES:
        for node in np.flatnonzero(free).tolist():
            trials = spots[node] + reach * _MOVES
            straying = np.abs(trials - homes[node]) ** 2 / 60**2
            spots[node] = trials[(_clutter(node, trials, spots, pairs, widths) + straying).argmin()]
    return np.column_stack([spots.real, spots.imag])


def _clutter(node: int, trials: Spots, spots: Spots, pairs: Pairs, widths: Points) -> Points:
    """For each trial place, a cost in which a crossing of two edges counts a half."""
    is_own = (pairs == node).any(axis=1)
    partners = pairs[is_own].sum(axis=1) - node
    starts, ends = spots[pairs[~is_own].T]
    here, there = trials[:, None, None], spots[partners, None]
    others = np.flatnonzero(np.arange(len(spots)) != node)

    on_edges = _contact(trials[:, None], widths[node], starts, ends).sum(axis=1)
    passed = _contact(spots[others], widths[others], here, there) * (others != partners[:, None])
    crossings = straddles(here, there, starts, ends) & straddles(starts, ends, here, there)
    offsets = trials[:, None] - spots[others]
    across = np.abs(offsets.real) - (widths[others] + widths[node]) / 2 + THEME.node_height
    gaps = np.hypot(np.maximum(across, 0), offsets.imag) - THEME.node_height
    needed = np.where(np.isin(others, partners), _SHORTEST_EDGE, _NODE_CLEARANCE)
    crowding = np.square(np.maximum(1 - gaps / needed, 0)).sum(axis=1)
    cost: Points = (
        4 * (on_edges + passed.sum(axis=(1, 2))) + crossings.sum(axis=(1, 2)) / 2 + 20 * crowding
    )
    return cost


def _contact(centres: Spots, widths: Points, starts: Spots, ends: Spots) -> Points:
    """From 0 where a segment clears a node to 1 where it runs through the middle."""
    along = ends - starts
    lengths = np.abs(along) + 1e-9
    local = (centres - starts) * along.conj() / lengths
    # A wide node reaches further towards a steep segment.
    reach = (widths - THEME.node_height) / 2 * np.abs(along.imag) / lengths
    is_beside = (local.real > 0) & (local.real < lengths)
    contact: Points = np.maximum(1 - np.abs(local.imag) / (_EDGE_CLEARANCE + reach), 0) * is_beside
    return np.sqrt(contact)

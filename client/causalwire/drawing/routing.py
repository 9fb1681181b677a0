"""How edges bend: apart where two join the same nodes, and around the nodes in their way."""

import numpy as np

from causalwire.drawing.stress import Pairs, Points, Spots
from causalwire.drawing.style import THEME

RECIPROCAL_BEND = 0.16
_LONE_BENDS = (0, 0.12, -0.12, 0.22, -0.22, 0.34, -0.34)
_RECIPROCAL_BENDS = (RECIPROCAL_BEND, 0.26, 0.36)
# In a larger picture every route meets some node.
_MOST_EDGES_ROUTED = 350


def curve(start: complex, end: complex, bend: float, count: int) -> Spots:
    """Points on the parabola whose control point lies `bend` lengths left of the middle."""
    share = np.linspace(0, 1, count)
    points: Spots = start + (end - start) * (share + 2j * bend * share * (1 - share))
    return points


def distance_to_node(offsets: Spots, widths: Points | float) -> Points:
    """How far outside a node's rounded outline points lie, given their offsets from its centre."""
    radius = THEME.node_height / 2
    across = np.maximum(np.abs(offsets.real) - (widths / 2 - radius), 0)
    distances: Points = np.hypot(across, offsets.imag) - radius
    return distances


def bends(pairs: Pairs, points: Points, widths: Points) -> list[float]:
    spots = points[:, 0] + 1j * points[:, 1]
    present = set(map(tuple, pairs.tolist()))
    chosen = []
    for source, target in pairs.tolist():
        choices = _RECIPROCAL_BENDS if (target, source) in present else _LONE_BENDS
        best, least = choices[0], np.inf
        for bend in choices if len(pairs) <= _MOST_EDGES_ROUTED else ():
            route = curve(spots[source], spots[target], bend, 24)
            gaps = distance_to_node(route[:, None] - spots, widths).min(axis=0)
            gaps[[source, target]] = np.inf
            cost = np.clip(4 - gaps, 0, 10).sum() + 8 * abs(bend)
            if cost < least:
                best, least = bend, cost
            if gaps.min() >= 4:
                break
        chosen.append(float(best))
    return chosen

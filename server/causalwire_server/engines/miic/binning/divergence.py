"""How far dropping rows moves the distribution of a pair, estimated from nearest neighbours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import rel_entr

from causalwire_server.engines.problem import Flags, Floats

# A point counts as its own first neighbour.
_NEIGHBOUR = 5
_JITTER = 5e-5
_WINDOW = 7


def divergence(codes: NDArray[np.int32], is_continuous: Flags, kept: Flags) -> float:
    """M KL(kept rows, all rows), for codes of shape (2, rows) with a continuous node among them."""
    # Tied points would be at distance 0. Sorted, each node gets the same jitter in either order.
    values = np.column_stack(sorted(codes[is_continuous], key=np.ndarray.tobytes))
    points = values + np.random.default_rng(0).uniform(-_JITTER, _JITTER, values.shape)
    if is_continuous.all():
        return _continuous_divergence(points, kept)
    levels = codes[~is_continuous][0]
    counts = np.bincount(levels)
    kept_counts = np.bincount(levels[kept], minlength=len(counts))
    total = float(rel_entr(kept_counts, counts * kept.mean()).sum())
    for rows in np.split(np.argsort(levels, kind="stable"), np.cumsum(counts)[:-1]):
        total += max(0.0, _continuous_divergence(points[rows], kept[rows]))
    return total


def _continuous_divergence(points: Floats, kept: Flags) -> float:
    inside = points[kept]
    count, dimensions = inside.shape
    if count <= _NEIGHBOUR or kept.all():
        return 0.0
    kept_tree, dropped_tree = (
        KDTree(each, balanced_tree=False) for each in (inside, points[~kept])
    )
    # Only a point that has a dropped one among its neighbours adds anything, and few do. A tree
    # lists near points together, which bounds how far off the neighbours are.
    inside = inside[kept_tree.indices]
    is_near = dropped_tree.query(inside)[0] ** 2 <= _squared_reach(inside)
    among_kept = np.asarray(kept_tree.query(inside[is_near], _NEIGHBOUR)[0])
    to_dropped = dropped_tree.query(inside[is_near], _NEIGHBOUR - 1)[0]
    among_all = np.sort(np.hstack([among_kept, to_dropped]))
    closeness = dimensions * np.log(among_all[:, _NEIGHBOUR - 1] / among_kept[:, -1]).sum()
    return float(closeness + count * np.log((len(points) - 1) / (count - 1)))


def _squared_reach(points: Floats) -> Floats:
    """Within which each point has enough neighbours among those next to it in the list."""
    squares = np.zeros((len(points), 2 * _WINDOW + 1))
    for axis in points.T:
        padded = np.concatenate([np.full(_WINDOW, np.inf), axis, np.full(_WINDOW, np.inf)])
        squares += (sliding_window_view(padded, 2 * _WINDOW + 1) - axis[:, None]) ** 2
    return np.sort(squares)[:, _NEIGHBOUR - 1]

"""How far dropping rows moves the distribution of a pair, estimated from nearest neighbours."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import rel_entr

from causalwire_server.engines.problem import Flags, Floats

# A point counts as its own first neighbour.
_NEIGHBOUR = 5
_JITTER = 5e-5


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
    if count <= _NEIGHBOUR:
        return 0.0
    among_all = KDTree(points).query(inside, [_NEIGHBOUR])[0]
    among_kept = KDTree(inside).query(inside, [_NEIGHBOUR])[0]
    closeness = dimensions * np.log(among_all / among_kept).sum()
    return float(closeness + count * np.log((len(points) - 1) / (count - 1)))

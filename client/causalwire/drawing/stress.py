"""Place linked nodes so that distances on the page follow those along the edges.

This is stress majorisation (Gansner, Koren and North, 2004), started from pivot scaling.
"""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
# Points as complex numbers.
Spots = NDArray[np.complex128]
Pairs = NDArray[np.intp]

EDGE_LENGTH = 88
_UNREACHABLE = 1e9
_PIVOTS = 40
# Up to this many edges, several starts are tried and the fewest crossings win.
_FEW_EDGES = 150
_STARTS = 8
_SHORTEST_CHAIN_LINE = 6


def path_lengths(pairs: Pairs, widths: Points) -> NDArray[np.float32]:
    """Shortest paths, over edges that are longer where labels are wide or neighbours many."""
    first, second = pairs.T
    degrees = np.bincount(pairs.ravel(), minlength=len(widths))
    crowding = np.sqrt(degrees[pairs].sum(axis=1)) + np.sqrt(degrees[pairs].min(axis=1))
    lengths = np.full((len(widths),) * 2, _UNREACHABLE, np.float32)
    label_room = widths[pairs].mean(axis=1)
    density = max(len(pairs) / len(widths), 1)
    wanted = EDGE_LENGTH * (0.25 + 0.17 * crowding) * density**0.3 + 0.45 * label_room
    lengths[first, second] = lengths[second, first] = np.maximum(wanted, label_room + 44)
    np.fill_diagonal(lengths, 0)
    # Floyd and Warshall. No path leads through a leaf.
    for via in np.flatnonzero(degrees > 1):
        near = np.flatnonzero(lengths[via] < _UNREACHABLE)
        lengths[near] = np.minimum(lengths[near], lengths[via, near, None] + lengths[via])
    return lengths


def arrange(pairs: Pairs, widths: Points) -> Points:
    """Lay out one connected component, with its long axis level."""
    if len(widths) == 1:
        return np.zeros((1, 2))
    lengths = path_lengths(pairs, widths)
    if len(pairs) < len(widths) and np.bincount(pairs.ravel()).max() <= 2:
        return _fold_chain(lengths)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(_STARTS, len(widths), 2))
    # Nodes with the same neighbours would otherwise start, and stay, on one spot.
    starts = [_pivot_scaling(lengths) + 0.1 * EDGE_LENGTH * noise[0]]
    if len(widths) > 4 and len(pairs) <= _FEW_EDGES:
        starts += [starts[0] + lengths.mean() * 0.5 * each for each in noise[1:]]
    free = np.ones(len(widths), bool)
    layouts = [relax(start, lengths, free) for start in starts]
    points = min(layouts, key=lambda each: _crossings(each, pairs)) if starts[1:] else layouts[0]
    points -= points.mean(axis=0)
    levelled: Points = points @ _principal_axes(points)
    return levelled


def relax(start: Points, lengths: NDArray[np.float32], free: NDArray[np.bool_]) -> Points:
    """Lower the stress by moving the free nodes."""
    is_linked = (lengths > 0) & (lengths < _UNREACHABLE)
    pulls = is_linked / np.maximum(lengths, 1)
    weights = np.square(pulls, dtype=np.float64)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    # The ridge settles where a component with no fixed node lies.
    ridge = 1e-6 * laplacian.diagonal().max() * np.eye(free.sum())
    inverse = np.linalg.inv(laplacian[np.ix_(free, free)] + ridge)
    anchoring = laplacian[np.ix_(free, ~free)] @ start[~free]
    points, pulls = start.copy(), pulls[free]
    for _ in range(150 if len(points) < 300 else 50):
        spots = (points[:, 0] + 1j * points[:, 1]).astype(np.complex64)
        ratios = pulls / (np.abs(spots[free, None] - spots) + np.float32(1e-3))
        coarse = points.astype(np.float32)
        pushes = ratios.sum(axis=1)[:, None] * coarse[free] - ratios @ coarse
        if free.all():
            pushes -= pushes.mean(axis=0)
        moved = inverse @ (pushes - anchoring)
        step, points[free] = np.abs(moved - points[free]).max(), moved
        if step < 0.05:
            break
    return points


def _fold_chain(lengths: NDArray[np.float32]) -> Points:
    """Set a chain in lines that run to and fro, since a long straight one fits no page."""
    along = lengths[lengths.max(axis=1).argmax()]
    per_line = max(_SHORTEST_CHAIN_LINE, int(np.sqrt(len(along))))
    line, place = np.divmod(along.argsort().argsort(), per_line)
    place = np.where(line % 2, per_line - 1 - place, place)
    return np.column_stack([place * float(np.diff(np.sort(along)).max()), -line * EDGE_LENGTH])


def _pivot_scaling(lengths: NDArray[np.float32]) -> Points:
    pivots = np.unique(np.linspace(0, len(lengths) - 1, _PIVOTS).astype(int))
    squares = np.square(lengths[:, pivots], dtype=np.float64)
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    points: Points = squares @ _principal_axes(squares)
    return points * float(lengths.max() / (np.ptp(points[:, 0]) or 1))


def _principal_axes(centred: Points) -> Points:
    """The two main axes as columns, with signs that do not depend on the LAPACK at hand."""
    axes = np.linalg.svd(centred, full_matrices=False)[2][:2].T
    signed: Points = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    return signed


def straddles(start: Spots, end: Spots, first: Spots, second: Spots) -> NDArray[np.bool_]:
    """Whether `first` and `second` lie on opposite sides of the line from `start` to `end`."""
    turn = (end - start).conj()
    return (turn * (first - start)).imag * (turn * (second - start)).imag < -1e-3


def _crossings(points: Points, pairs: Pairs) -> int:
    starts, ends = (points[:, 0] + 1j * points[:, 1])[pairs.T]
    is_across = straddles(starts[:, None], ends[:, None], starts, ends)
    return int((is_across & is_across.T).sum()) // 2

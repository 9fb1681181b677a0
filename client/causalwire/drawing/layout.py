"""Where nodes go: each component arranged, its labels moved apart, and all packed together."""

import numpy as np
from numpy.typing import NDArray

from causalwire.drawing import stress
from causalwire.drawing.stress import EDGE_LENGTH, Pairs, Points
from causalwire.drawing.style import THEME
from causalwire.drawing.untangling import untangle

_ASPECT = 1.45
# The room between two nodes, in which an arrowhead must fit.
_CLEARANCE = np.array([14.0, 12.0])
_CELL = 14.0


def lay_out(pairs: Pairs, widths: Points, given: Points) -> Points:
    """The centre of each node, with y upwards. The same input gives the same result.

    Args:
        pairs: Shape (edges, 2), the nodes that each edge joins.
        widths: The width of each node.
        given: Shape (nodes, 2), NaN where a node is free. The others keep their arrangement, at a
            scale that suits the labels.
    """
    points = np.zeros((len(widths), 2))
    if not len(widths):
        return points
    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    is_fixed = np.isfinite(given[:, 0]) & np.isfinite(given[:, 1])
    groups = _components(pairs, len(widths))
    groups[np.isin(groups, groups[is_fixed])] = -1
    parts = [np.flatnonzero(groups == each) for each in np.unique(groups)]
    parts.sort(key=len, reverse=True)
    boxes = []
    for nodes in parts:
        inner = np.searchsorted(nodes, pairs[groups[pairs[:, 0]] == groups[nodes[0]]])
        free = ~is_fixed[nodes]
        if free.all():
            placed = stress.arrange(inner, widths[nodes])
        else:
            placed = _around_fixed(inner, widths[nodes], given[nodes], free)
        placed = untangle(_separate(placed, widths[nodes], free), inner, widths[nodes], free)
        points[nodes] = _separate(placed, widths[nodes], free)
        boxes.append(_box(points[nodes], widths[nodes]))
    for nodes, shift in zip(parts, _pack(boxes), strict=True):
        points[nodes] += shift
    return points


def _components(pairs: Pairs, count: int) -> NDArray[np.intp]:
    """Label each node with the lowest node that it is connected to."""
    labels = np.arange(count)
    while (labels[pairs[:, 0]] != labels[pairs[:, 1]]).any():
        np.minimum.at(labels, pairs, labels[pairs[:, ::-1]])
        labels = labels[labels]
    return labels


def _around_fixed(pairs: Pairs, widths: Points, given: Points, free: NDArray[np.bool_]) -> Points:
    fixed = given[~free] - given[~free].mean(axis=0)
    spots = np.unique(fixed[:, 0] + 1j * fixed[:, 1])
    if len(spots) > 1:
        gaps = np.abs(spots[:, None] - spots)
        np.fill_diagonal(gaps, np.inf)
        fixed *= (0.6 * EDGE_LENGTH + widths.mean()) / np.quantile(gaps.min(axis=1), 0.25)
    points = np.random.default_rng(0).normal(scale=EDGE_LENGTH, size=given.shape)
    points[~free] = fixed
    return stress.relax(points, stress.path_lengths(pairs, widths), free) if free.any() else points


def _separate(points: Points, widths: Points, free: NDArray[np.bool_]) -> Points:
    """Push overlapping nodes apart, and spread the whole where that is not enough."""
    heights = np.full(len(widths), THEME.node_height)
    halves = (np.column_stack([widths, heights]) + _CLEARANCE) / 2
    for _ in range(25):
        x, y = points.T.astype(np.float32)
        first, second = np.nonzero(np.abs(y[:, None] - y) < 4 * halves[0, 1])
        is_near = np.abs(x[first] - x[second]) < 1.5 * (halves[first, 0] + halves[second, 0])
        keep = is_near & (first < second) & (free[first] | free[second])
        first, second = first[keep], second[keep]
        for step in range(15):
            offsets = points[first] - points[second]
            depths = halves[first] + halves[second] - np.abs(offsets)
            hit = depths.min(axis=1) > 3
            if not hit.any():
                if not step:
                    return points
                break
            along = depths[hit] == depths[hit].min(axis=1, keepdims=True)
            pushes = 0.55 * np.copysign(depths[hit], offsets[hit]) * along
            np.add.at(points, first[hit], pushes * free[first[hit], None])
            np.add.at(points, second[hit], -pushes * free[second[hit], None])
        else:
            points *= 1.06
    return points


def _box(points: Points, widths: Points) -> Points:
    """Two opposite corners of the box around a component."""
    halves = np.column_stack([widths, np.full(len(widths), THEME.node_height)]) / 2
    return np.array([(points - halves).min(axis=0) - _CELL, (points + halves).max(axis=0) + _CELL])


def _pack(boxes: list[Points]) -> list[Points]:
    """The shift of each box, in the packing whose shape best fills a landscape page."""
    sizes = np.ceil(np.array([box[1] - box[0] for box in boxes]) / _CELL).astype(int)
    ideal = np.sqrt(_ASPECT * sizes.prod(axis=1).sum())
    spans = {max(int(ideal * each), sizes[:, 0].max()) for each in (0.9, 1, 1.1, 1.25, 1.4)}
    packings = [_drop(sizes, span) for span in sorted(spans)]
    corners = min(packings, key=lambda each: ((each + sizes).max(axis=0) / [_ASPECT, 1]).max())
    return [
        (corner + size / 2) * [_CELL, -_CELL] - box.mean(axis=0)
        for corner, size, box in zip(corners, sizes, boxes, strict=True)
    ]


def _drop(sizes: NDArray[np.intp], span: int) -> NDArray[np.intp]:
    """Put each box in turn as near the top as those before it allow, and then leftmost."""
    skyline = np.zeros(span, np.intp)
    corners = np.zeros_like(sizes)
    for index, (width, height) in enumerate(sizes):
        depths = np.lib.stride_tricks.sliding_window_view(skyline, width).max(axis=1)
        left = int(depths.argmin())
        corners[index] = left, depths[left]
        skyline[left : left + width] = depths[left] + height
    return corners

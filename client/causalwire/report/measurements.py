"""The data behind the edges, cut and rounded to what a small chart can show."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Dataset
from causalwire.drawing.selection import Rows, ends_of
from causalwire.graph import Graph
from causalwire.report.summary import has_independent_rows

# Rows give way to variables, within this range.
_ROW_LIMITS = 1_000, 10_000
_MOST_SERIES = 50
_MOST_VALUES = 1_000_000
# A value travels as a 16-bit step from its variable's lowest to its highest.
_MISSING = 2**16 - 1
# A number with so few distinct values is counted like a category.
_FEW_VALUES = 5


def measurements(graph: Graph, dataset: Dataset, edges: Rows) -> dict[str, Any]:
    """The variables of the best edges come first, for as long as there is room."""
    room = _MOST_VALUES // len(graph.datasets)
    most_rows = np.clip(room // len(graph.variables), *_ROW_LIMITS)
    if has_independent_rows(graph):
        rows = np.sort(np.random.default_rng(0).permutation(len(dataset.values))[:most_rows])
    else:
        rows = np.flatnonzero(dataset.series[:most_rows] < _MOST_SERIES)
    series = dataset.series[rows]
    times = rows - np.searchsorted(dataset.series, series)
    ends = ends_of(graph, edges)
    columns = {name: column for column, name in enumerate(dataset.variables)}
    wanted = dict.fromkeys([*ends.ravel().tolist(), *range(len(graph.variables))])
    nodes = [node for node in wanted if graph.variables[node] in columns]
    variables = []
    for node in nodes[: room // len(rows)]:
        name = graph.variables[node]
        levels = dataset.categories[name].levels if name in dataset.categories else None
        variables.append({"node": node, **_encode(dataset.values[rows, columns[name]], levels)})
    return {
        "about": str(dataset),
        "row_count": len(dataset.values),
        "has_times": dataset.times is not None,
        "times": (times if dataset.times is None else dataset.times[rows]).tolist(),
        "series": series.tolist(),
        "series_labels": dataset.series_labels[: series.max() + 1],
        "variables": variables,
    }


def _encode(values: NDArray[np.float64], levels: tuple[str, ...] | None) -> dict[str, Any]:
    is_present = ~np.isnan(values)
    distinct = np.unique(values[is_present])
    low, high = distinct[[0, -1]].tolist() if len(distinct) else (0, 0)
    is_whole = high - low < _MISSING and bool((distinct == distinct.round()).all())
    step = 1 if is_whole else (high / (_MISSING - 1) - low / (_MISSING - 1)) or 1
    steps = np.where(is_present, np.rint((values / 2 - low / 2) / step * 2), _MISSING)
    ticks = None
    if levels is not None:
        ticks = [[code, levels[int(code)]] for code in distinct.tolist()]
    elif is_whole and len(distinct) <= _FEW_VALUES:
        ticks = [[value, f"{value:g}"] for value in distinct.tolist()]
    packed = base64.b64encode(steps.astype("<u2").tobytes()).decode()
    return {"low": low, "step": step, "steps": packed, "levels": ticks}

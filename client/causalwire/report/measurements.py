"""The data behind the edges, cut and rounded to what a small chart can show."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Dataset
from causalwire.drawing.selection import Rows, ends_of
from causalwire.graph import Graph
from causalwire.report.summary import has_independent_rows
from causalwire.tables.units import SECONDS_IN, noted_unit

# Rows give way to variables, within this range.
_ROW_LIMITS = 1_000, 10_000
_MOST_SERIES = 50
_MOST_VALUES = 1_000_000
# A value travels as a 16-bit step from its variable's lowest to its highest.
_MISSING = 2**16 - 1
# A number with so few distinct values is counted like a category.
_FEW_VALUES = 5
# Time is drawn in the largest of these units of which the data span so many.
_PLOTTED_UNITS, _FEWEST_UNITS = ("minutes", "hours", "days", "years"), 3


def measurements(graph: Graph, dataset: Dataset, edges: Rows) -> dict[str, Any]:
    """The variables of the best edges come first, for as long as there is room."""
    room = _MOST_VALUES // len(graph.datasets)
    most_rows = np.clip(room // len(graph.variables), *_ROW_LIMITS)
    if has_independent_rows(graph):
        rows = np.sort(np.random.default_rng(0).permutation(len(dataset.values))[:most_rows])
    else:
        rows = np.flatnonzero(dataset.series[:most_rows] < _MOST_SERIES)
    series = dataset.series[rows]
    times: NDArray[Any]
    if dataset.times is None:
        time_title, times = "Step", rows - np.searchsorted(dataset.series, series)
    else:
        time_title, scale = _time_axis(graph, dataset)
        times = dataset.times[rows] * scale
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
        "time_title": time_title,
        "times": times.tolist(),
        "series": series.tolist(),
        "series_labels": dataset.series_labels[: series.max() + 1],
        "variables": variables,
    }


def _time_axis(graph: Graph, dataset: Dataset) -> tuple[str, float]:
    """The axis's title, and the factor that puts the dataset's times in its unit."""
    units = [noted_unit(each.notes) for each in graph.datasets]
    own = noted_unit(dataset.notes)
    if own is None or None in units:
        return "Time", 1
    if set(units) == {1}:
        # Dates and durations such as 4h were read as seconds, which nobody thinks in.
        span = max(np.ptp(each.times) for each in graph.datasets if each.times is not None)
        fitting = [name for name in _PLOTTED_UNITS if span >= _FEWEST_UNITS * SECONDS_IN[name]]
        name = fitting[-1] if fitting else "seconds"
    else:
        name = next(name for name, size in SECONDS_IN.items() if size == units[0])
    return f"Time ({name})", own / SECONDS_IN[name]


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

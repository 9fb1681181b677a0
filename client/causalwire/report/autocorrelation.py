"""How alike rows are at each distance, for the page's plot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Dataset
from causalwire.graph import Graph
from causalwire.report.tables import encode_values

_LAGS = 30
_MOST_ROWS, _MOST_VARIABLES = 5_000, 300


def autocorrelations(graph: Graph) -> list[dict[str, Any]]:
    """The engine's own curve, on which its effective sample size rests, or else the data's."""
    if "autocorrelation" in graph.tables:
        curves = {"As the engine measured it": graph.tables["autocorrelation"]["autocorrelation"]}
    else:
        names = ["Condition A", "Condition B"] if graph.datasets[1:] else ["Mean of the variables"]
        curves = dict(zip(names, map(mean_autocorrelation, graph.datasets), strict=False))
    return [
        {"name": name, "values": encode_values(curve)}
        for name, curve in curves.items()
        if len(curve) > 1
    ]


def mean_autocorrelation(dataset: Dataset) -> NDArray[np.float64]:
    """At lags from 0 rows on, within series and about each one's mean. Empty if nothing varies."""
    step = -(-len(dataset.variables) // _MOST_VARIABLES)
    values, series = dataset.values[:_MOST_ROWS, ::step], dataset.series[:_MOST_ROWS]
    starts = np.flatnonzero(np.diff(series, prepend=-1))
    is_present = ~np.isnan(values)
    scaled = np.nan_to_num(values)
    scaled /= np.maximum(np.abs(scaled).max(axis=0), np.finfo(float).tiny)
    means = np.add.reduceat(scaled, starts) / np.maximum(np.add.reduceat(1 * is_present, starts), 1)
    centred = (scaled - means[series]) * is_present
    norms = np.linalg.norm(centred, axis=0)
    varies = norms > 1e-12
    if not varies.any():
        return np.empty(0)
    centred = centred[:, varies] / norms[varies]
    curve = []
    for lag in range(min(_LAGS, int(np.bincount(series).max()) // 2) + 1):
        end = len(series) - lag
        products = np.einsum("ij,ij->i", centred[lag:], centred[:end])
        curve.append(products[series[lag:] == series[:end]].sum() / varies.sum())
    return np.array(curve)

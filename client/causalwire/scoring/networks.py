"""Bring a found or a true network, in any form, to one table of ordered pairs."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.errors import InvalidInput
from causalwire.graph import Graph
from causalwire.readers.lists import edge_values, read_edges

Network = Graph | pd.DataFrame | str | PathLike[str] | Iterable[tuple[Any, ...]]

_LOWER_IS_BETTER = re.compile(r"[pq][ _.-]?val(ue)?|p|padj|fdr|rank")
_DESCRIPTIVE = ("source", "target", "kind", "directed", "lag")


def opened(network: Network, encoding: str) -> Graph | pd.DataFrame:
    if isinstance(network, Graph):
        return network
    if isinstance(network, str | PathLike):
        is_saved_graph = Path(network).suffix.lower() == ".json"
        return Graph.load(network) if is_saved_graph else read_edges(network, encoding)
    frame = network if isinstance(network, pd.DataFrame) else _frame_of_rows(network)
    if not {"source", "target"} <= set(frame.columns):
        is_matrix = frame.index.dtype.kind in "OU" and frame.index.equals(frame.columns)
        if frame.shape[1] < 2 or is_matrix:
            raise InvalidInput("Give edges as rows of a source and a target.", "INVALID_EDGES")
        frame = frame.set_axis(["source", "target", *frame.columns[2:]], axis=1)
    return frame


def _frame_of_rows(network: Iterable[Any]) -> pd.DataFrame:
    rows = list(network) if isinstance(network, Iterable) else [network]
    widths = {len(row) if isinstance(row, tuple | list | np.ndarray) else 0 for row in rows}
    if widths not in (set(), {2}, {3}):
        raise InvalidInput(
            "Give edges as a Graph, a DataFrame, a file, or a list of (source, target) or of "
            "(source, target, value).",
            "INVALID_EDGES",
        )
    return pd.DataFrame(rows, columns=["source", "target", "value"][: max(widths, default=2)])


def claims(network: Graph | pd.DataFrame) -> pd.DataFrame:
    """Give the columns `source`, `target`, `kind`, `selected` and `score`.

    Without `selected`, a row is an edge unless its value is zero. Without `score`, the value's
    size ranks it, since a sign only tells activation from repression.
    """
    frame = network.edges if isinstance(network, Graph) else network
    further = [name for name in frame.columns if name not in _DESCRIPTIVE]
    if "score" in further or "selected" in further:
        further = []
    value = _numbers(frame[further[0]]) if further else np.ones(len(frame))
    selected, score = value != 0, np.abs(value)
    if further and _LOWER_IS_BETTER.fullmatch(str(further[0]).lower()):
        selected, score = np.ones(len(frame), bool), -value
    kind: Any = "directed"
    if "kind" in frame:
        kind = frame["kind"].to_numpy()
    elif "directed" in frame:
        kind = np.where(_numbers(frame["directed"]), "directed", "undirected")
    return pd.DataFrame(
        {
            "source": frame["source"].astype(str).to_numpy(object),
            "target": frame["target"].astype(str).to_numpy(object),
            "kind": kind,
            "selected": _numbers(frame["selected"]) != 0 if "selected" in frame else selected,
            "score": _numbers(frame["score"]) if "score" in frame else score,
        }
    )


def _numbers(column: pd.Series[Any]) -> NDArray[np.float64]:
    if column.dtype.kind in "biuf" and not column.isna().any():
        return column.to_numpy(np.float64)
    return np.array(edge_values(column), np.float64)


def pairs(rows: pd.DataFrame, directed: bool) -> pd.DataFrame:
    """Index the best `selected` and `score` by pair, leaving out self-loops.

    An undirected edge claims both directions. A bidirected one claims neither.
    """
    both_ways = (rows["kind"] == "undirected") | (not directed)
    mirrored = rows[both_ways].rename(columns={"source": "target", "target": "source"})
    rows = pd.concat([rows, mirrored])
    if directed:
        rows = rows[(rows["source"] != rows["target"]) & (rows["kind"] != "bidirected")]
    else:
        rows = rows[rows["source"] < rows["target"]]
    return rows.groupby(["source", "target"], sort=False)[["selected", "score"]].max()

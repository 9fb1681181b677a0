"""The page's tables, other than those of edges."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.drawing.selection import Ranking, Rows, is_comparison
from causalwire.graph import Columns, Graph, row_count
from causalwire.report.centrality import centralities

MOST_ROWS = 2_000
_MOST_VARIABLES = 10_000


def encode_columns(columns: Columns) -> list[dict[str, Any]]:
    return [
        {"name": name, "numeric": column.dtype.kind in "iuf", "values": encode_values(column)}
        for name, column in columns.items()
    ]


def encode_values(column: NDArray[Any]) -> list[Any]:
    """To five digits. JSON has no infinity or NaN, and JavaScript reads their names."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    return [
        float(f"{value:.5g}") if math.isfinite(value) else str(value).replace("inf", "Infinity")
        for value in column.tolist()
    ]


def further_tables(graph: Graph, ranking: Ranking, rows: Rows) -> list[dict[str, Any]]:
    """Each names the section of the page that it belongs in."""
    about, central = centralities(graph, ranking.kept)
    tables = [_table("Centralities", "", about, central, _MOST_VARIABLES)]
    if not is_comparison(graph):
        tables.append(_table("Orientation", "", *_orientations(graph, rows)))
    for name, columns in graph.tables.items():
        if name.endswith("triples"):
            order = np.argsort(-np.abs(columns["three_point_information"]), kind="stable")
            about = (
                "Unshielded triples, strongest first. Three-point information below 0 is the "
                "signature of a collider at the middle."
            )
            ordered = {each: column[order] for each, column in columns.items()}
            tables.append(_table("Orientation", name, about, ordered))
        elif not name.endswith("autocorrelation"):
            tables.append(_table("More tables", name, "", columns))
    return tables


def _table(
    section: str, name: str, about: str, columns: Columns, most: int = MOST_ROWS
) -> dict[str, Any]:
    return {
        "section": section,
        "name": name,
        "about": about,
        "total": row_count(columns),
        "columns": encode_columns({each: column[:most] for each, column in columns.items()}),
    }


def _orientations(graph: Graph, rows: Rows) -> tuple[str, Columns]:
    edges, names = graph.columns, np.array(graph.variables, object)
    sources, targets = edges["source"][rows], edges["target"][rows]
    columns: Columns = {"source": names[sources], "target": names[targets]}
    if "head_at_target" in edges:
        heads = [each for each in ("head_at_source", "head_at_target", "cause") if each in edges]
        about = "The probability of an arrowhead at each end of an edge; 0.5 says nothing."
        return about, columns | {name: edges[name][rows] for name in heads}

    keys = edges["source"].astype(np.int64) * len(names) + edges["target"]
    reverse_keys = targets.astype(np.int64) * len(names) + sources
    found = np.isin(keys, reverse_keys)
    confidences = dict(zip(keys[found].tolist(), edges["confidence"][found], strict=True))
    about = (
        "This engine orients edges by the order of time, and judges each direction by itself, so "
        "both can be real. The reverse is blank where the result does not hold that pair."
    )
    return about, columns | {
        "lag": edges["lag"][rows],
        "confidence": edges["confidence"][rows],
        "reverse_confidence": np.array([confidences.get(key, np.nan) for key in reverse_keys]),
    }

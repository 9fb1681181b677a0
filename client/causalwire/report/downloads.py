"""The files that the page offers, written by the same code as `graph.save`."""

import base64
import gzip
import io
from dataclasses import replace
from typing import Any

import numpy as np

from causalwire import export
from causalwire.drawing.selection import Rows
from causalwire.errors import Error
from causalwire.graph import Columns, Graph, Positions, row_count
from causalwire.notes import Note, counted
from causalwire.report.tables import MOST_ROWS

_NETWORK_FORMATS = {
    ".graphml": "GraphML, for Cytoscape, Gephi, igraph and networkx",
    ".cyjs": "Cytoscape JSON",
    ".sif": "Cytoscape's simple interaction format",
    ".dot": "DOT, for Graphviz",
}
_MOST_MODEL_VARIABLES = 200


def downloads(
    graph: Graph, kept: Rows, rejected: Rows, positions: Positions | None
) -> list[dict[str, Any]]:
    network = replace(graph, columns=_rows(graph.columns, kept))
    total = int(graph.columns["selected"].sum())
    extent = _extent(len(kept), total, "selected edge")
    offers = [("edges.tsv", f"{extent}, for a spreadsheet or R", network)]
    if len(rejected):
        about = _extent(len(rejected), graph.edge_count - total, "rejected pair")
        removed = replace(graph, columns=_rows(graph.columns, rejected))
        offers.append(("removed.tsv", about, removed))
    offers += [
        (f"network{suffix}", f"{extent} as {about}", network)
        for suffix, about in _NETWORK_FORMATS.items()
    ]
    held = _held(graph, np.concatenate([kept, rejected]))
    about = "The whole result" if held is graph else "The part of the result that is in this page"
    offers.append(("graph.json", f"{about}, for cw.Graph.load", held))

    files = []
    for name, about, part in offers:
        file = io.BytesIO()
        try:
            export.WRITERS[name[name.index(".") :]](part, file, positions)
        except Error as refusal:
            # A format that cannot hold some name must not cost the user the whole report.
            files.append({"name": name, "about": str(refusal), "gzip": None})
        else:
            files.append(_packed(name, about, file))
    for name, columns in graph.tables.items():
        file = io.BytesIO()
        export.TABLE_WRITERS[".tsv"](held.table(name), file)
        about = _extent(row_count(held.tables[name]), row_count(columns), "row")
        files.append(_packed(f"{name}.tsv", f"{about} of the engine's table", file))
    return files


def _held(graph: Graph, rows: Rows) -> Graph:
    """The graph itself if it is small, or else a part that says so in a note."""
    has_large_model = graph.model is not None and len(graph.variables) > _MOST_MODEL_VARIABLES
    has_long_table = any(row_count(each) > MOST_ROWS for each in graph.tables.values())
    if len(rows) == graph.edge_count and not has_large_model and not has_long_table:
        return graph
    text = (
        f"This copy comes from a report. It holds {len(rows):,} of {graph.edge_count:,} pairs, up "
        f"to {MOST_ROWS:,} rows of each further table, and no fitted model."
    )
    return replace(
        graph,
        columns=_rows(graph.columns, np.sort(rows)),
        tables={name: _rows(each, slice(MOST_ROWS)) for name, each in graph.tables.items()},
        model=None,
        notes=[*graph.notes, Note("PARTIAL_COPY", text)],
    )


def _rows(columns: Columns, rows: Rows | slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _extent(held: int, total: int, noun: str) -> str:
    return (
        counted(total, noun) if held == total else f"The first {held:,} of {counted(total, noun)}"
    )


def _packed(name: str, about: str, file: io.BytesIO) -> dict[str, Any]:
    packed = gzip.compress(file.getvalue(), compresslevel=6, mtime=0)
    return {"name": name, "about": about, "gzip": base64.b64encode(packed).decode()}

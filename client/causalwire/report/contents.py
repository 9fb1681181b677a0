"""Everything that the page shows, as JSON values. `page/model.js` reads them."""

from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from causalwire.drawing import routing, style
from causalwire.drawing.scene import compose
from causalwire.drawing.selection import CANDIDATES, MOST_EDGES, Ranking, Rows
from causalwire.graph import EDGE_KINDS, Graph, Positions
from causalwire.notes import counted
from causalwire.report import summary
from causalwire.report.autocorrelation import autocorrelations
from causalwire.report.downloads import downloads
from causalwire.report.measurements import measurements
from causalwire.report.reproduce import settings
from causalwire.report.tables import encode_columns, further_tables

# These bound the size of the page.
MOST_KEPT = 10_000
MOST_REJECTED = 2_000
_VIEW_SIZES = (30, 300, MOST_EDGES)


def contents(graph: Graph, positions: Positions | None) -> dict[str, Any]:
    """An edge is known to the page by its place in `edges`, where kept ones come first."""
    ranking = Ranking.of(graph)
    kept, rejected = ranking.kept[:MOST_KEPT], ranking.rejected[:MOST_REJECTED]
    rows = np.concatenate([kept, rejected])
    styler = style.Styler(graph, ranking.first(max(len(kept), CANDIDATES)))
    columns = {name: column[rows] for name, column in graph.columns.items()}
    labels = [style.label(name) for name in graph.variables]
    return {
        "facts": [*summary.facts(graph), f"causalwire {graph.version}"],
        "noun": ranking.noun,
        "theme": asdict(style.THEME) | {"reciprocal_bend": routing.RECIPROCAL_BEND},
        "names": graph.variables,
        "labels": labels,
        "widths": [style.node_width(text) for text in labels],
        "sources": columns.pop("source").tolist(),
        "targets": columns.pop("target").tolist(),
        "edges": encode_columns(columns | {"kind": np.array(EDGE_KINDS)[columns["kind"]]}),
        "strokes": [astuple(styler.stroke(row)) for row in rows],
        "kept": {"held": len(kept), "total": len(ranking.kept)},
        "rejected": {
            "held": len(rejected),
            "total": len(ranking.rejected),
            "is_partial": graph.options.top is not None or not graph.options.all_pairs,
        },
        "legend": _legend(styler, rows),
        **_views(graph, ranking, rows, styler, positions),
        "tables": further_tables(graph, ranking, kept if len(kept) else rejected),
        "independent": summary.has_independent_rows(graph),
        "conditions": [measurements(graph, dataset, rows) for dataset in graph.datasets],
        "autocorrelations": autocorrelations(graph),
        "notes": [[note.code, str(note)] for note in graph.notes],
        "settings": settings(graph),
        "downloads": downloads(graph, kept, rejected, positions),
    }


def _legend(styler: style.Styler, rows: Rows) -> list[tuple[str, tuple[Any, ...]]]:
    return [(text, astuple(stroke)) for text, stroke in styler.legend(rows)]


def _views(
    graph: Graph, ranking: Ranking, held: Rows, styler: style.Styler, positions: Positions | None
) -> dict[str, Any]:
    """The pictures to choose from. Each has its own layout, since a part of one looks ragged."""
    total, first = len(ranking.kept), ranking.first()
    choices = {}
    for size in sorted({min(each, total) for each in (*_VIEW_SIZES, len(first))} - {0}):
        amount = "Strongest" if size < total else "All" if total > 1 else "The"
        choices[f"{amount} {counted(size, ranking.noun)}"] = ranking.kept[:size]
    if len(candidates := ranking.rejected[:CANDIDATES]):
        name = f"{'With' if total else 'Best'} {len(candidates)} rejected"
        choices[name] = np.concatenate([ranking.legible, candidates])
    choices = choices or {"No edges": first}

    places = dict(zip(held.tolist(), range(len(held)), strict=True))
    views = []
    for name, rows in choices.items():
        scene = compose(graph, rows, positions)
        views.append(
            {
                "name": name,
                "caption": ranking.caption(rows),
                "nodes": scene.nodes.tolist(),
                # The page's y points down.
                "centres": (scene.centres * [1, -1]).round(1).tolist(),
                "hubs": scene.nodes[scene.is_hub].tolist(),
                "hub_legend": scene.legend_of_nodes(),
                "edges": [places[row] for row in rows.tolist()],
                "bends": scene.bends,
                "legend": _legend(styler, rows),
            }
        )
    return {
        "views": views,
        "first_view": [len(each) for each in choices.values()].index(len(first)),
    }

"""One picture of a graph, complete but for the drawing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalwire.drawing import routing, style
from causalwire.drawing.layout import lay_out
from causalwire.drawing.selection import Rows, ends_of
from causalwire.drawing.stress import Pairs, Points
from causalwire.graph import DIRECTED, Graph, Positions

# With up to so many variables, those without an edge are drawn too.
_FEW_VARIABLES = 40
HUB_TARGETS = 3


@dataclass(frozen=True)
class Scene:
    """Nodes and edges in place, in units that are pixels at the natural size, with y upwards.

    Attributes:
        nodes: Indices into the graph's variables.
        labels, widths, centres: Of each node.
        is_hub: Whether a node drives several of the others through selected edges.
        rows: The edges' rows in the graph, best first.
        pairs: Each edge's source and target, as indices into `nodes`.
        bends: Of each edge, as `routing.curve` takes them.
    """

    nodes: NDArray[np.intp]
    labels: list[str]
    widths: Points
    centres: Points
    is_hub: NDArray[np.bool_]
    rows: Rows
    pairs: Pairs
    bends: list[float]

    def legend_of_nodes(self) -> str | None:
        return f"Source of {HUB_TARGETS} or more" if self.is_hub.any() else None


def compose(graph: Graph, rows: Rows, positions: Positions | None) -> Scene:
    ends = ends_of(graph, rows)
    is_small = len(graph.variables) <= _FEW_VARIABLES
    shown = range(len(graph.variables)) if is_small else np.unique(ends).tolist()
    # In order of name, so that the picture does not depend on the order of the columns.
    nodes = np.array(sorted(shown, key=graph.variables.__getitem__), np.intp)
    places = np.zeros(len(graph.variables), np.intp)
    places[nodes] = np.arange(len(nodes))
    pairs = places[ends]

    names = [graph.variables[node] for node in nodes]
    labels = [style.label(name) for name in names]
    widths = np.array([style.node_width(text) for text in labels])
    given = np.array([(positions or {}).get(name, (np.nan, np.nan)) for name in names], float)
    centres = lay_out(pairs, widths, given.reshape(-1, 2))
    drives = graph.columns["selected"][rows] & (graph.columns["kind"][rows] == DIRECTED)
    is_hub = np.bincount(pairs[drives, 0], minlength=len(nodes)) >= HUB_TARGETS
    bends = routing.bends(pairs, centres, widths)
    return Scene(nodes, labels, widths, centres, is_hub, rows, pairs, bends)

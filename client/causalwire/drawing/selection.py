"""Which edges are shown first, and how to say what is left out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalwire.graph import Graph
from causalwire.notes import counted

Rows = NDArray[np.intp]

# Labels are still legible on a page with so many edges and variables.
_FIRST_EDGES, _FIRST_VARIABLES = 150, 90
# Beyond this a picture is a hairball, and its layout takes seconds.
MOST_EDGES = 1000
# The rejected pairs that stand in for an empty graph.
CANDIDATES = 20


def is_comparison(graph: Graph) -> bool:
    return "change" in graph.columns


def edge_noun(graph: Graph) -> str:
    return "change" if is_comparison(graph) else "edge"


def ends_of(graph: Graph, rows: Rows) -> NDArray[np.intp]:
    """Shape (rows, 2): each edge's source and target."""
    return np.column_stack([graph.columns["source"][rows], graph.columns["target"][rows]])


@dataclass(frozen=True)
class Ranking:
    """The rows of a graph's selected edges and of its rejected ones, each best first.

    `legible` is the longest start of `kept` that can be read on one page.
    """

    kept: Rows
    rejected: Rows
    legible: Rows
    noun: str

    @classmethod
    def of(cls, graph: Graph) -> Ranking:
        order = np.argsort(-graph.columns["score"], kind="stable")
        is_kept = graph.columns["selected"][order]
        kept = order[is_kept]
        ends = ends_of(graph, kept[:_FIRST_EDGES])
        entrances = np.sort(np.unique(ends, return_index=True)[1]) // 2
        count = entrances[_FIRST_VARIABLES:].min(initial=len(ends))
        return cls(kept, order[~is_kept], kept[:count], edge_noun(graph))

    def first(self, top: int | None = None) -> Rows:
        """The best `top` rows, rejected ones last; by default, those of a first look."""
        if top is not None:
            return np.concatenate([self.kept, self.rejected])[: min(top, MOST_EDGES)]
        return self.legible if len(self.kept) else self.rejected[:CANDIDATES]

    def caption(self, rows: Rows) -> str:
        """Say what part of the graph these rows are."""
        kept = int(np.isin(rows, self.kept).sum())
        text = counted(len(self.kept), f"selected {self.noun}")
        if not len(self.kept):
            text = f"No {self.noun} was selected"
        elif kept < len(self.kept):
            text = f"The strongest {kept:,} of {text}"
        if rejected := len(rows) - kept:
            text += f"; {counted(rejected, 'rejected candidate')} dashed"
        return text

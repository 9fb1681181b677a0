"""Which edges are shown first, and how to say what is left out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalwire.graph import Graph
from causalwire.notes import counted

Rows = NDArray[np.intp]

# Labels are still legible on a page with so many edges.
FIRST_EDGES = 100
# Beyond this a picture is a hairball, and its layout takes seconds.
MOST_EDGES = 1000
# The rejected pairs that stand in for an empty graph.
CANDIDATES = 20


def is_comparison(graph: Graph) -> bool:
    return "change" in graph.columns


def edge_noun(graph: Graph) -> str:
    return "change" if is_comparison(graph) else "edge"


@dataclass(frozen=True)
class Ranking:
    """The rows of a graph's selected edges and of its rejected ones, each best first."""

    kept: Rows
    rejected: Rows
    noun: str

    @classmethod
    def of(cls, graph: Graph) -> "Ranking":
        order = np.argsort(-graph.columns["score"], kind="stable")
        is_kept = graph.columns["selected"][order]
        return cls(order[is_kept], order[~is_kept], edge_noun(graph))

    def first(self, top: int | None = None) -> Rows:
        """The best `top` rows, rejected ones last; by default, those of a first look."""
        if top is not None:
            return np.concatenate([self.kept, self.rejected])[: min(top, MOST_EDGES)]
        return self.kept[:FIRST_EDGES] if len(self.kept) else self.rejected[:CANDIDATES]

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

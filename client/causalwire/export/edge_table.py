"""The edge table as TSV or CSV."""

from typing import BinaryIO

from causalwire.graph import Graph
from causalwire.spreadsheet import neutralise


def write_edge_table(graph: Graph, file: BinaryIO, delimiter: str) -> None:
    """Write UTF-8, with every digit that a number needs to be read back exactly."""
    edges = graph.edges
    texts = {
        str(name): edges[name].map({text: neutralise(text) for text in edges[name].unique()})
        for name in edges.select_dtypes(exclude=["number", "bool"])
    }
    edges.assign(**texts).to_csv(file, sep=delimiter, index=False, lineterminator="\n")

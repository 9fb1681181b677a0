"""The edge table, or any other of a graph, as TSV or CSV."""

from typing import TYPE_CHECKING, BinaryIO

from causalwire.graph import Graph
from causalwire.spreadsheet import neutralise

if TYPE_CHECKING:
    import pandas as pd

DELIMITERS = {".tsv": "\t", ".csv": ","}


def write_edge_table(graph: Graph, file: BinaryIO, delimiter: str) -> None:
    write_table(graph.edges, file, delimiter)


def write_table(table: "pd.DataFrame", file: BinaryIO, delimiter: str) -> None:
    """Write UTF-8, with every digit that a number needs to be read back exactly."""
    texts = {
        str(name): table[name].map({text: neutralise(text) for text in table[name].unique()})
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    table.assign(**texts).to_csv(file, sep=delimiter, index=False, lineterminator="\n")

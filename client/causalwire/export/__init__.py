"""Files out: a graph in the format that the file's extension names."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from causalwire.export import networks
from causalwire.export.delimited import write_delimited
from causalwire.export.document import load, write_document
from causalwire.export.files import whole_file
from causalwire.extras import require
from causalwire.graph import Graph, Positions

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["TABLE_WRITERS", "WRITERS", "load", "save", "save_table"]

TableWriter = Callable[["pd.DataFrame", BinaryIO], None]
Writer = Callable[[Graph, BinaryIO, Positions | None], None]


def _write_parquet(table: pd.DataFrame, file: BinaryIO) -> None:
    require("pyarrow")
    table.to_parquet(file, index=bool(table.index.name))


def _edge_table(write: TableWriter) -> Writer:
    return lambda graph, file, positions: write(graph.edges, file)


def _write_report(graph: Graph, file: BinaryIO, positions: Positions | None) -> None:
    from causalwire.report import write_report

    write_report(graph, file, positions)


def _write_figure(graph: Graph, file: BinaryIO, positions: Positions | None, format: str) -> None:
    require("matplotlib")
    from causalwire.drawing.figure import write_figure

    write_figure(graph, file, positions, format=format)


TABLE_WRITERS: dict[str, TableWriter] = {
    ".tsv": partial(write_delimited, delimiter="\t"),
    ".csv": partial(write_delimited, delimiter=","),
    ".parquet": _write_parquet,
}
WRITERS: dict[str, Writer] = {
    **{suffix: _edge_table(write) for suffix, write in TABLE_WRITERS.items()},
    ".json": lambda graph, file, positions: write_document(graph, file),
    ".html": _write_report,
    **{f".{format}": partial(_write_figure, format=format) for format in ("png", "svg", "pdf")},
    ".graphml": networks.write_graphml,
    ".cyjs": networks.write_cytoscape,
    ".sif": networks.write_sif,
    ".dot": networks.write_dot,
    ".gv": networks.write_dot,
}


def save(graph: Graph, path: str | PathLike[str], positions: Positions | None = None) -> None:
    with whole_file(path, WRITERS) as file:
        WRITERS[Path(path).suffix.lower()](graph, file, positions)


def save_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    with whole_file(path, TABLE_WRITERS) as file:
        TABLE_WRITERS[Path(path).suffix.lower()](table, file)

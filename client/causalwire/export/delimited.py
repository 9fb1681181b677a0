"""The edge table, or any other of a graph, as TSV or CSV."""

from typing import TYPE_CHECKING, BinaryIO

from causalwire.spreadsheet import neutralise

if TYPE_CHECKING:
    import pandas as pd


def write_delimited(table: pd.DataFrame, file: BinaryIO, delimiter: str) -> None:
    """Write UTF-8, with every digit that a number needs to be read back exactly."""
    if table.index.name:
        table = table.rename(index=neutralise)
    texts = {
        str(name): table[name].map({text: neutralise(text) for text in table[name].unique()})
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    table.assign(**texts).to_csv(
        file,
        sep=delimiter,
        header=[neutralise(name) for name in table.columns],
        index=bool(table.index.name),
        lineterminator="\n",
    )

"""Open a file by its extension, and hand its table to the layouts."""

import re
import warnings
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalwire.dataset import Table
from causalwire.errors import InvalidInput
from causalwire.extras import require
from causalwire.notes import Note, counted
from causalwire.readers.body import Body
from causalwire.readers.decimals import Decimals
from causalwire.readers.delimited import read_delimited
from causalwire.readers.excel import is_workbook, read_tab
from causalwire.readers.header import check_header, split_header
from causalwire.readers.text import FilePath, unreadable
from causalwire.tables.cells import decoded
from causalwire.tables.containers import from_container
from causalwire.tables.layouts import arrange
from causalwire.tables.long import is_long
from causalwire.tables.reading import Reading

_SAMPLES_TAB = re.compile(r"sample|meta|design|pheno|coldata", re.IGNORECASE)


def read_table(path: FilePath, tab: str | None, reading: Reading) -> Table:
    if tab is not None and not is_workbook(path):
        raise InvalidInput("Only a workbook has tabs. Leave out --sheet.", "INVALID_OPTION")
    if (typed := _read_typed(path)) is not None:
        return from_container(typed, reading)
    reading.refuse("layer", why="only an .h5ad file has layers")
    body, notes = _read_cells(path, tab, reading)
    frame = body.finish()
    # A long table repeats its names and times in every row, so they stay coded.
    if reading.layout is None and is_long(frame, reading):
        reading = replace(reading, layout="long")
    if reading.layout != "long":
        frame = decoded(frame)
    table = arrange(frame, reading, body.place)
    # pandas marks its views as read-only, but nobody else holds this frame.
    table.values.flags.writeable = True
    table = replace(table, notes=[*notes, *table.notes])
    if any(note.code == "LAYOUT" for note in table.notes):
        return table
    if table.times is None and reading.layout is None:
        check_header(body.header, frame)
    return _honour_blank_rows(table, body.breaks) if len(table.values) == len(frame) else table


def read_sample_sheet(path: FilePath, reading: Reading) -> pd.DataFrame:
    typed = _read_typed(path)
    if typed is None:
        return decoded(_read_cells(path, None, reading, _SAMPLES_TAB)[0].finish())
    sheet: pd.DataFrame = typed if isinstance(typed, pd.DataFrame) else typed.obs
    return sheet


def _read_typed(path: FilePath) -> Any:
    """The DataFrame or AnnData in a file that records its types, or None for any other file."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".parquet", ".pq", ".h5ad"):
        return None
    library = require("anndata" if suffix == ".h5ad" else "pyarrow.parquet")
    try:
        path.stat()
        if suffix != ".h5ad":
            return library.read_table(path).to_pandas()
        # It warns of repeated names, which are refused or merged here.
        with warnings.catch_warnings(action="ignore"):
            return library.read_h5ad(path)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise unreadable(error) from None


def _read_cells(
    path: FilePath, tab: str | None, reading: Reading, usual_tab: re.Pattern[str] | None = None
) -> tuple[Body, list[Note]]:
    if not is_workbook(path):
        return read_delimited(path, reading)
    rows = iter(read_tab(path, tab, usual_tab))
    header, taken, notes = split_header(rows)
    # A workbook's own numbers come with a point, whatever its locale.
    if reading.decimal == ",":
        reading.refuse("decimal", why="a workbook stores numbers without a mark")
    body = Body(header, Decimals(reading.decimal, is_semicolon_file=False), "row")
    body.add_records(chain(taken, rows))
    return body, notes


def _honour_blank_rows(table: Table, breaks: list[int]) -> Table:
    """A blank row starts a series where time goes back, and is a gap where there is no time."""
    row_count = len(table.values)
    # A blank row after every row is double spacing.
    if len(breaks) in (0, row_count - 1):
        return table
    if table.times is None:
        text = f"{counted(len(breaks), 'blank row')} taken as a gap that no lag crosses."
        series = table.series
        return replace(
            table,
            values=np.insert(table.values, breaks, np.nan, axis=0),
            series=None
            if series is None
            else np.insert(series, breaks, series[np.subtract(breaks, 1)]),
            notes=[*table.notes, Note("BLANK_ROWS", text)],
        )
    restarts = np.flatnonzero(np.diff(table.times) <= 0) + 1
    if table.series is not None or not restarts.size or not np.isin(restarts, breaks).all():
        return table
    text = f"The times start over, so the rows are {restarts.size + 1} series."
    return replace(
        table,
        series=np.searchsorted(restarts, np.arange(row_count), side="right"),
        series_labels=[str(number + 1) for number in range(restarts.size + 1)],
        notes=[*table.notes, Note("TIME_RESTARTS", text)],
    )

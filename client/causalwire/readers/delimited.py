"""CSV and TSV tables, as programs and people save them."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from causalwire.dataset import Table
from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.readers.header import check_header, split_header
from causalwire.readers.text import FilePath, Record, find_delimiter, read_lines, records
from causalwire.tables.axes import TIME
from causalwire.tables.cells import MISSING
from causalwire.tables.frames import from_frame

_DECIMAL_COMMA = re.compile(r"\s*[-+\N{MINUS SIGN}]?\d*,\d+([eE][-+]?\d+)?\s*")
_GROUPED_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_SUMMARY_ROW = re.compile(r'\W*((grand )?totals?|sum|mean|average)"?\s*[\t,;]', re.IGNORECASE)
# From 3.1 pandas reads floats exactly, and warns about being asked to.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
)


@dataclass
class _Body:
    """The rows below the header. `breaks` indexes those that follow a blank row."""

    texts: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    breaks: list[int] = field(default_factory=list)
    width: int = 0


def read_delimited(path: FilePath, time: str | None, series: str | None, encoding: str) -> Table:
    lines = read_lines(path, encoding)
    delimiter = find_delimiter(lines)
    header, rows, notes = split_header(records(lines, delimiter))
    body = _scan(rows, header)
    frame = _parse(body, delimiter)
    frame.columns = pd.Index(header + [""] * (body.width - len(header)))
    check_header(header, frame, has_time=time is not None or any(map(TIME.has_name, header)))
    _read_decimal_commas(frame, body, delimiter)
    table = from_frame(frame, time, series, lambda row: f"line {body.lines[row]}")
    return _honour_blank_rows(replace(table, notes=[*notes, *table.notes]), body.breaks)


def _scan(rows: Iterator[Record], header: list[str]) -> _Body:
    """Refuse ragged rows, which pandas would pad or shift without a word."""
    body = _Body(width=len(header))
    named_width = max(column for column, name in enumerate(header, 1) if name or column == 1)
    after_blank = False
    for row in rows:
        if row.is_blank:
            after_blank = True
            continue
        if len(row.cells) < named_width or any(map(str.strip, row.cells[len(header) :])):
            raise InvalidInput(
                f"Line {row.line} has {counted(len(row.cells), 'cell')}, and the header has "
                f"{named_width}. Give every row one cell per column, with NA where a value is "
                "missing, and remove any text above or below the table.",
                "RAGGED_ROW",
            )
        if after_blank:
            body.breaks.append(len(body.lines))
        after_blank = False
        body.texts.append(row.text)
        body.lines.append(row.line)
        body.width = max(body.width, len(row.cells))
    if _SUMMARY_ROW.match(body.texts[-1]) and not any(map(_SUMMARY_ROW.match, body.texts[:-1])):
        raise InvalidInput(
            f"Line {body.lines[-1]} sums up the rows above it. Remove it.", "SUMMARY_ROW"
        )
    return body


def _parse(body: _Body, delimiter: str) -> pd.DataFrame:
    try:
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO("".join(body.texts).encode()),
            sep=delimiter,
            names=range(body.width),
            index_col=False,
            skipinitialspace=True,
            na_values=list(MISSING),
            keep_default_na=False,
            low_memory=False,
            **_EXACT_FLOATS,
        )
    except pd.errors.ParserError:
        raise InvalidInput(
            f"A quotation mark in or above line {body.lines[-1]} is never closed. Remove it.",
            "MALFORMED_FILE",
        ) from None
    return frame


def _read_decimal_commas(frame: pd.DataFrame, body: _Body, delimiter: str) -> None:
    """Turn 1,5 into 1.5, unless the file leaves room for the comma to group thousands."""
    textual = [column for column, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    if not textual or not any("," in text for text in body.texts):
        return
    cells = frame.iloc[:, textual].to_numpy(object, copy=True)
    has_comma = np.vectorize(lambda cell: bool(_DECIMAL_COMMA.fullmatch(str(cell))))(cells)
    if not has_comma.any():
        return
    point = re.compile(rf'(^|[{delimiter}" ])[-+]?\d+\.\d+([{delimiter}" eE]|$)')
    if any(map(point.search, body.texts)) or (
        delimiter != ";" and all(map(_GROUPED_THOUSANDS.fullmatch, cells[has_comma]))
    ):
        row, column = np.argwhere(has_comma)[0]
        raise InvalidInput(
            f"The comma in {cells[row, column]!r} (line {body.lines[row]}, column "
            f"{frame.columns[textual[column]]!r}) could mark decimals or thousands. Write all "
            "numbers with a decimal point and no grouping, as in 1234.5.",
            "AMBIGUOUS_NUMBER",
        )
    cells[has_comma] = [cell.replace(",", ".") for cell in cells[has_comma]]
    for column, replacement in zip(textual, cells.T, strict=True):
        frame.isetitem(column, replacement)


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

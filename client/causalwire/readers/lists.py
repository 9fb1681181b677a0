"""Side files: lists of names, edges, levels and positions. Names stay text, even NA or 007."""

import math
import re
from collections.abc import Iterator
from itertools import dropwhile

import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted, listing
from causalwire.readers.excel import is_workbook, read_tab
from causalwire.readers.text import FilePath, Record, find_delimiter, read_lines, records
from causalwire.spreadsheet import restore
from causalwire.tables.cells import as_number
from causalwire.tables.stacking import located

_NAME_HEADING = re.compile(r"(gene|name|regulator|source|symbol|target|variable)s?", re.IGNORECASE)
_END_HEADINGS = {
    "source": re.compile(r"source|from|regulator|tf|cause|parent|(gene|node)[ _]?1", re.IGNORECASE),
    "target": re.compile(r"target([ _]gene)?|to|effect|child|(gene|node)[ _]?2", re.IGNORECASE),
}
_LEVELS_HEADING = re.compile(r"levels?([ _].*)?|order", re.IGNORECASE)
_MARKS = {"+": 1.0, "-": -1.0, "+-": 1.0, "true": 1.0, "false": 0.0}


def read_names(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """Read the first column of a file, or all of its only line."""
    with located(path):
        rows = [record.cells for record in _filled_records(path, encoding, spaces_split=False)]
        cells = rows[0] if len(rows) == 1 else [row[0] for row in rows]
        names = [restore(cell.strip()) for cell in cells if cell.strip()]
        if names and _NAME_HEADING.fullmatch(names[0]):
            del names[0]
        if not names:
            raise InvalidInput("The file has no names. Give one on each line.", "MALFORMED_FILE")
        return names


def read_edges(path: FilePath, encoding: str = "utf-8") -> pd.DataFrame:
    """Read `source` and `target`, then any further columns, all as text. The index is the line.

    Without a header, the third column is named `value`.
    """
    with located(path):
        rows = list(_filled_records(path, encoding, spaces_split=True))
        width = max(len(rows[0].cells), 2) if rows else 2
        for row in rows:
            if len(row.cells) != width:
                raise InvalidInput(
                    f"Line {row.line} has {counted(len(row.cells), 'cell')} instead of {width}. "
                    "Give every line a source, a target and the same further columns.",
                    "RAGGED_ROW",
                )
        cells = [[cell.strip() for cell in row.cells] for row in rows]
        header = _header(cells[:2])
        unnamed = ["source", "target", "value", *map(str, range(4, width + 1))][:width]
        edges = pd.DataFrame(cells, [row.line for row in rows], header or unnamed, dtype=object)
        edges = edges.iloc[1 if header else 0 :]
        edges = edges.loc[:, ~edges.columns.duplicated() & (edges.columns != "")]
        ends = edges[["source", "target"]]
        if (nameless := (ends == "").any(axis=1)).any():
            raise InvalidInput(
                f"Line {nameless.idxmax()} lacks a source or a target. Give both.", "EMPTY_NAME"
            )
        return pd.concat([ends.map(restore), edges.drop(columns=["source", "target"])], axis=1)


def read_levels(path: FilePath, encoding: str = "utf-8") -> tuple[dict[str, list[str]], list[Note]]:
    """Read variables from the first column, and their levels from the one headed `levels...`."""
    with located(path):
        rows = list(_filled_records(path, encoding, spaces_split=False))
        header = [cell.strip() for cell in rows[0].cells] if rows else []
        column = next((i for i, cell in enumerate(header) if _LEVELS_HEADING.fullmatch(cell)), 0)
        if not column:
            raise InvalidInput(
                "The file has no column of levels. Start it with the header variable,levels, and "
                'go on with lines such as dose,"low,high".',
                "MALFORMED_FILE",
            )
        orders: dict[str, list[str]] = {}
        for row in rows[1:]:
            if len(row.cells) != len(header):
                raise InvalidInput(
                    f"Line {row.line} has {counted(len(row.cells), 'cell')} instead of "
                    f"{len(header)}. Put each list of levels in quotation marks.",
                    "RAGGED_ROW",
                )
            name, levels = restore(row.cells[0].strip()), row.cells[column].strip()
            if name in orders:
                raise InvalidInput(
                    f"Line {row.line} repeats {name!r}. Give each variable once.", "DUPLICATE_NAME"
                )
            if levels not in ("", "NA"):
                orders[name] = levels.split(",")
    others = header[1:column] + header[column + 1 :]
    text = f"Only the order of levels is read from the file of levels, and not {listing(others)}."
    return orders, [Note("COLUMN_IGNORED", text)] if others else []


def read_positions(path: FilePath, encoding: str = "utf-8") -> dict[str, tuple[float, float]]:
    """Read a name, an x and a y from each line. A header may put them in another order."""
    with located(path):
        rows = list(_filled_records(path, encoding, spaces_split=True))
        if rows and all(_coordinate(cell) is None for cell in rows[0].cells):
            header = [cell.strip().lower() for cell in rows.pop(0).cells]
            if rows and len(rows[0].cells) == len(header) + 1:
                # R leaves out the header cell above its row names.
                header.insert(0, "")
        else:
            header = []
        x, y = (header.index("x"), header.index("y")) if {"x", "y"} <= set(header) else (1, 2)
        others = [column for column in range(max(len(header), 3)) if column not in (x, y)]
        label = next((column for column in others if header[column : column + 1] != [""]), 0)
        positions: dict[str, tuple[float, float]] = {}
        for row in rows:
            cells = [*row.cells, *[""] * (max(label, x, y) + 1 - len(row.cells))]
            name = restore(cells[label].strip())
            across, up = _coordinate(cells[x]), _coordinate(cells[y])
            if not name or across is None or up is None:
                raise InvalidInput(
                    f"Line {row.line} is not a name, an x and a y. Write it as GAL4,1.5,2.",
                    "MALFORMED_FILE",
                )
            if name in positions:
                raise InvalidInput(
                    f"Line {row.line} repeats {name!r}. Give each variable once.", "DUPLICATE_NAME"
                )
            positions[name] = (across, up)
        if not positions:
            raise InvalidInput(
                "The file has no positions. Give a name, an x and a y on each line.",
                "MALFORMED_FILE",
            )
        return positions


def _coordinate(cell: str) -> float | None:
    number = as_number(cell.replace(",", "."))
    return number if number is not None and math.isfinite(number) else None


def edge_values(column: pd.Series[str]) -> list[float]:
    """Read a column of numbers, of + and -, or of True and False."""
    values = []
    for row, cell in column.items():
        value = _edge_value(str(cell))
        if value is None or value != value:
            raise InvalidInput(
                f"Column {column.name!r} has {cell!r} in row {row}. Give 1 or 0, + or -, or a "
                "number.",
                "NOT_A_NUMBER",
            )
        values.append(value)
    return values


def _edge_value(cell: str) -> float | None:
    return _MARKS.get(cell.lower(), as_number(cell.replace(",", ".")))


def _filled_records(path: FilePath, encoding: str, spaces_split: bool) -> Iterator[Record]:
    if is_workbook(path):
        return (record for record in read_tab(path, None) if not record.is_blank)
    lines = read_lines(path, encoding)
    # Later lines hold names, in which any delimiter may occur.
    opening = [line for line in lines if line.strip() and not line.startswith("#")][:1]
    delimiter = find_delimiter(opening)
    if delimiter == " " and not spaces_split:
        delimiter = "\t"
    filled = (record for record in records(lines, delimiter) if not record.is_blank)
    return dropwhile(lambda record: record.text.startswith("#"), filled)


def _header(opening: list[list[str]]) -> list[str] | None:
    """Name the columns from the first row, if it has usual headings or a word above a number."""
    if not opening:
        return None
    names = [cell.lower() for cell in opening[0]]
    for end, heading in _END_HEADINGS.items():
        if end not in names and (found := next(filter(heading.fullmatch, names), None)):
            names[names.index(found)] = end
    if {"source", "target"} <= set(names):
        return names
    is_value = [_edge_value(row[2]) is not None for row in opening if len(row) > 2]
    return ["source", "target", *names[2:]] if is_value == [False, True] else None

"""Excel workbooks, whose tabs become the same records as the lines of a text file."""

import datetime
import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.extras import require
from causalwire.notes import listing
from causalwire.readers.text import FilePath, Record, unreadable


def is_workbook(path: FilePath) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")


def read_tab(
    path: FilePath, name: str | None, usual: re.Pattern[str] | None = None
) -> list[Record]:
    """Read the tab of that name, else the only one with cells, or the only one named as `usual`."""
    path = Path(path).expanduser()
    if path.suffix.lower() in (".xls", ".ods"):
        raise InvalidInput("This format is not read. Save it as .xlsx or CSV.", "UNREADABLE_FILE")
    openpyxl = require("openpyxl")
    try:
        # Its warnings are about styles and extensions, which hold no data.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            for tab in book.worksheets:
                # Some programs record a wrong size, which would cut the table short.
                tab.reset_dimensions()
            rows = [list(map(_text, row)) for row in _choose_tab(book, name, usual).values]
    except (OSError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        raise unreadable(error) from None
    filled = [row for row in rows if any(row)]
    start = min((next(i for i, cell in enumerate(row) if cell) for row in filled), default=0)
    end = max((max(i for i, cell in enumerate(row, 1) if cell) for row in filled), default=0)
    padded = ([*row, *[""] * (end - len(row))][start:end] for row in rows)
    return [Record(line, cells, "\t".join(cells)) for line, cells in enumerate(padded, 1)]


def _choose_tab(book: Any, name: str | None, usual: re.Pattern[str] | None) -> Any:
    if name is not None:
        tabs = [tab for tab in book.worksheets if tab.title.strip().lower() == name.strip().lower()]
        if not tabs:
            raise InvalidInput(
                f"There is no tab {name!r}. The tabs are {listing(book.sheetnames)}.",
                "UNKNOWN_SHEET",
            )
        return tabs[0]
    tabs = [tab for tab in book.worksheets if any(map(any, tab.values))] or book.worksheets[:1]
    tabs = [tab for tab in tabs if usual and usual.search(tab.title)] or tabs
    if len(tabs) > 1:
        raise InvalidInput(
            f"The tabs {listing(tab.title for tab in tabs)} all hold cells. Name the one with the "
            "data with the sheet option (--sheet), or several to read them as several series. A "
            "side file must have a single tab.",
            "AMBIGUOUS_SHEET",
        )
    return tabs[0]


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return str(pd.Timedelta(value))
    return "" if value is None else str(value)

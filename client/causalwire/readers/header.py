"""Find a table's header, and refuse a first row that is not one."""

from collections.abc import Iterator

import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted, listing
from causalwire.readers.text import Record
from causalwire.tables.axes import SERIES
from causalwire.tables.cells import MISSING, as_number


def split_header(rows: Iterator[Record]) -> tuple[list[str], Record, list[Note]]:
    """Skip titles and comments, and give the column names and the first record below them."""
    above: list[Record] = []
    filled = (record for record in rows if not record.is_blank)
    for header in filled:
        if sum(bool(cell.strip()) for cell in header.cells) > 1 and not _is_comment(header):
            break
        above.append(header)
    else:
        raise InvalidInput(
            "The file has no table of two or more columns. Give each variable a column, with "
            "commas, semicolons or tabs between them.",
            "TOO_FEW_VARIABLES",
        )
    first: Record | None
    if above and _is_commented_header(above[-1], header):
        header, first = above.pop(), header
        header = header._replace(cells=[header.cells[0].lstrip("# "), *header.cells[1:]])
        if len(header.cells) > len(first.cells) and not header.cells[0]:
            del header.cells[0]
    else:
        first = next(filled, None)
    if first is None:
        raise InvalidInput(
            "The file has no rows below its header. Give one row per time point.", "TOO_FEW_POINTS"
        )

    names = [cell.strip() for cell in header.cells]
    if len(first.cells) == len(names) + 1 and first.cells[-1].strip() and _is_row_name(first):
        # R leaves out the header cell above its row names.
        names.insert(0, "")
    text = f"Skipped {counted(len(above), 'line')} above the header."
    return names, first, [Note("LINES_SKIPPED", text)] if above else []


def _is_comment(record: Record) -> bool:
    """A first cell of "#" alone heads a column of row numbers."""
    return record.text.startswith("#") and (record.cells[0] != "#" or record.text[1:2] == " ")


def _is_commented_header(record: Record, below: Record) -> bool:
    """numpy.savetxt writes its header as a comment."""
    return (
        _is_comment(record) and len(record.cells) >= len(below.cells) and _is_numeric(below.cells)
    )


def _is_row_name(record: Record) -> bool:
    return (
        record.text.startswith('"') or record.cells[0] == "1" or as_number(record.cells[0]) is None
    )


def _is_numeric(cells: list[str]) -> bool:
    filled = [cell.replace(",", ".") for cell in cells if cell.strip() not in MISSING]
    return 2 * sum(as_number(cell) is not None for cell in filled) >= max(len(filled), 1)


def check_header(header: list[str], frame: pd.DataFrame) -> None:
    """Refuse a first row that holds data, in a table of variables as columns with no time."""
    names = [name for name in header if name and not SERIES.has_name(name)]
    if names == [str(number) for number in range(len(names))]:
        return
    repeats_below = (
        dtype.kind == "O" and name.lower() in set(frame.iloc[:, column].astype(str).str.lower())
        for column, (name, dtype) in enumerate(zip(header, frame.dtypes, strict=False))
    )
    if _is_numeric(names) or all(repeats_below):
        raise InvalidInput(
            f"The first row ({listing(names, most=4)}) looks like data. Add a header that names "
            "each column. If these are the names, start them with a letter or add a Time column.",
            "NO_HEADER",
        )

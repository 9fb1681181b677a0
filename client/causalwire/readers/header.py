"""Find a table's header, and refuse a first row that is not one."""

from collections.abc import Iterator
from itertools import pairwise

import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted, listing
from causalwire.readers.text import Record
from causalwire.tables.axes import NAMES, SERIES, TIME
from causalwire.tables.cells import MISSING, as_number

# So many filled rows are looked at together, to tell a title of several cells from the header.
_LOOKAHEAD = 12


def split_header(rows: Iterator[Record]) -> tuple[list[str], list[Record], list[Note]]:
    """Skip titles and comments. Give the column names, and the records read from below them."""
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
    taken, opening = [header], [header]
    while len(opening) < _LOOKAHEAD and (record := next(rows, None)):
        taken.append(record)
        opening += [] if record.is_blank else [record]
    if above and _is_commented_header(above[-1], header):
        header, below = above.pop(), opening
        header = header._replace(cells=[header.cells[0].lstrip("# "), *header.cells[1:]])
        if len(header.cells) > len(below[0].cells) and not header.cells[0]:
            del header.cells[0]
    else:
        title_length = _title_length(opening)
        above += opening[:title_length]
        header, *below = opening[title_length:]
    if not below:
        raise InvalidInput(
            "The file has no rows below its header. Give one row per time point.", "TOO_FEW_POINTS"
        )

    names = [cell.strip() for cell in header.cells]
    if _has_row_names(names, below):
        # R leaves out the header cell above its row names.
        names.insert(0, "")
    taken = [record for record in taken if record.line >= below[0].line]
    text = f"Skipped {counted(len(above), 'line')} above the header."
    return names, taken, [Note("LINES_SKIPPED", text)] if above else []


def _is_comment(record: Record) -> bool:
    """A first cell of "#" alone heads a column of row numbers."""
    return record.text.startswith("#") and (record.cells[0] != "#" or record.text[1:2] == " ")


def _is_commented_header(record: Record, below: Record) -> bool:
    """numpy.savetxt writes its header as a comment."""
    return (
        _is_comment(record) and len(record.cells) >= len(below.cells) and _is_numeric(below.cells)
    )


def _width(record: Record) -> int:
    return max(position for position, cell in enumerate(record.cells, 1) if cell.strip())


def _title_length(opening: list[Record]) -> int:
    """How many rows, such as "Operator, Ann", come before a wider row of names above numbers."""
    for length, (title, header) in enumerate(pairwise(opening[:-1]), 1):
        if not all(map(str.strip, title.cells[: _width(title)])):
            # Names with gaps between them head groups of columns.
            break
        first, *names = (cell.strip() for cell in header.cells[: _width(header)])
        are_names = MISSING.isdisjoint(names) and (
            TIME.has_name(first)
            or NAMES.has_name(first)
            or all(as_number(name.replace(",", ".")) is None for name in [first, *names])
        )
        is_wider = _width(header) > max(map(_width, opening[:length]))
        if are_names and is_wider and _is_numeric(opening[length + 1].cells[1:]):
            return length
    return 0


def _has_row_names(names: list[str], rows: list[Record]) -> bool:
    first = rows[0]
    if len(first.cells) != len(names) + 1 or not first.cells[-1].strip():
        return False
    if first.text.startswith('"') or first.cells[0] == "1" or as_number(first.cells[0]) is None:
        return True
    # Entrez identifiers or the numbers of chosen rows, unless they could be the first column's.
    numbers = {row.cells[0] for row in rows if row.cells[0].isdecimal()}
    is_first_named = any(axis.has_name(names[0]) for axis in (NAMES, SERIES, TIME))
    return len(numbers) == len(rows) > 2 and not is_first_named and "," not in first.text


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

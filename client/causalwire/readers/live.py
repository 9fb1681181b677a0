"""Read delimited text a line at a time, as it is written."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from causalwire.dataset import check_variables
from causalwire.errors import InvalidInput
from causalwire.readers.text import find_delimiter, open_text, records
from causalwire.tables.stacking import located


def read_live(path: Path, encoding: str) -> Iterator[dict[str, str]]:
    """Each row's cells by name. `-` is standard input. The first line is the header."""
    source = "/dev/stdin" if str(path) == "-" else path
    with located(source), open_text(source, encoding) as file:
        first = file.readline().removeprefix("\N{BYTE ORDER MARK}")
        rows = records(chain([first], file), find_delimiter([first]))
        filled = (row for row in rows if not row.is_blank)
        if (header := next(filled, None)) is None:
            return
        names = [cell.strip() for cell in header.cells]
        # A column without a name holds saved row numbers, or nothing.
        check_variables([name for name in names if name])
        for row in filled:
            if len(row.cells) != len(names):
                raise InvalidInput(
                    f"Line {row.line:,} has {len(row.cells):,} cells, and the header "
                    f"{len(names):,}. Give each column a name, and each row every cell.",
                    "MALFORMED_FILE",
                )
            yield {name: cell for name, cell in zip(names, row.cells, strict=True) if name}

"""Split a text file into records of cells, keeping each one's line number."""

import bz2
import csv
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from causalwire.errors import InvalidInput

FilePath = str | PathLike[str]

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# In order of preference, since commas and spaces also occur inside cells.
_DELIMITERS = "\t;,| "
_SAMPLED_LINES = 50


class Record(NamedTuple):
    line: int
    cells: list[str]
    text: str

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


def read_lines(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """Read a file once, so that it may be a pipe."""
    path = Path(path).expanduser()
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            lines: list[str] = file.readlines()
    except LookupError:
        raise InvalidInput(
            f"{encoding!r} is no text encoding. Try utf-8, utf-16 or cp1252.", "INVALID_OPTION"
        ) from None
    except UnicodeError:
        raise _not_text(encoding) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidInput(f"The file cannot be read: {cause}.", "UNREADABLE_FILE") from None
    if any("\0" in line for line in lines):
        raise _not_text(encoding)
    if lines:
        lines[0] = lines[0].removeprefix("\N{BYTE ORDER MARK}")
    return lines


def _not_text(encoding: str) -> InvalidInput:
    return InvalidInput(
        f"The file is not {encoding} text. Save it as UTF-8 CSV or TSV, or name its encoding "
        "with the encoding option (--encoding), such as cp1252 or utf-16.",
        "WRONG_ENCODING",
    )


def find_delimiter(lines: Sequence[str]) -> str:
    """Choose the first delimiter that splits most of the opening lines."""
    filled = (line.strip(" \n") for line in lines if line.strip() and not line.startswith("#"))
    sample = list(islice(filled, _SAMPLED_LINES))
    for delimiter in _DELIMITERS:
        if 2 * sum(delimiter in line for line in sample) > len(sample):
            return delimiter
    return ","


def records(lines: Sequence[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            text = "".join(lines[start : reader.line_num])
            if reader.line_num > start + 1 and text.count('"') % 2:
                raise csv.Error("a quotation mark is never closed")
            yield Record(start + 1, cells, text)
            start = reader.line_num
    except csv.Error as error:
        raise InvalidInput(
            f"Line {start + 1} cannot be split into cells: {error}. Check its quotation marks.",
            "MALFORMED_FILE",
        ) from None

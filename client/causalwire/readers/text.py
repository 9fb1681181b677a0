"""Split a text file into records of cells, keeping each one's line number."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from compression import zstd
from contextlib import contextmanager
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

from causalwire.errors import InvalidInput
from causalwire.notes import listing

FilePath = str | PathLike[str]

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


def _open_zipped(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.startswith("__MACOSX") and n[-1] != "/"]
        if len(names) != 1:
            raise InvalidInput(
                f"The archive holds {listing(names) or 'nothing'}. Unpack it, and give the files.",
                "UNREADABLE_FILE",
            )
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
    ".zst": zstd.open,
}


def unreadable(error: Exception) -> InvalidInput:
    cause = str(getattr(error, "strerror", None) or error).rstrip(".")
    return InvalidInput(f"The file cannot be read: {cause}.", "UNREADABLE_FILE")


@contextmanager
def open_text(path: FilePath, encoding: str) -> Iterator[IO[str]]:
    """Open a file to be read once, so that it may be a pipe."""
    path = Path(path).expanduser()
    opener = _OPENERS.get(path.suffix.lower(), partial(open, mode="rb"))
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInput(
            f"{encoding!r} is no text encoding. Try utf-8, utf-16 or cp1252.", "INVALID_OPTION"
        ) from None
    try:
        with io.TextIOWrapper(opener(path), encoding) as file:
            yield file
    except UnicodeError:
        raise _not_text(encoding) from None
    except (
        OSError,
        EOFError,
        lzma.LZMAError,
        zstd.ZstdError,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        raise unreadable(error) from None


def opening_lines(file: IO[str], count: int | None) -> list[str]:
    lines = list(islice(file, count))
    if any("\0" in line for line in lines):
        raise _not_text(getattr(file, "encoding", "utf-8"))
    if lines:
        lines[0] = lines[0].removeprefix("\N{BYTE ORDER MARK}")
    return lines


def read_lines(path: FilePath, encoding: str = "utf-8") -> list[str]:
    with open_text(path, encoding) as file:
        return opening_lines(file, None)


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
    counts = {each: sum(each in line for line in sample) for each in _DELIMITERS}
    # Annotations such as "chr1;chr1" put semicolons in the rows of a CSV, but none in its header.
    header = next((line for line in sample if "," in line or ";" in line), "")
    are_commas_even = len({_count_commas(line) for line in sample if "," in line}) == 1
    if ";" not in header and are_commas_even and counts[","] > counts[";"]:
        del counts[";"]
    return next((each for each, count in counts.items() if 2 * count > len(sample)), ",")


def _count_commas(line: str) -> int:
    return "".join(line.split('"')[::2]).count(",")


def records(lines: Iterable[str], delimiter: str, line: int = 1) -> Iterator[Record]:
    """Split lines, of which the first has the number `line`. None is read before it is needed."""
    taken: list[str] = []

    def remember(text: str) -> str:
        taken.append(text)
        return text

    try:
        for cells in csv.reader(map(remember, lines), delimiter=delimiter, skipinitialspace=True):
            text = "".join(taken)
            is_open = len(taken) > 1 or (cells and "\n" in cells[-1])
            if is_open and text.count('"') % 2:
                raise csv.Error("a quotation mark is never closed")
            yield Record(line, cells, text)
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InvalidInput(
            f"Line {line} cannot be split into cells: {error}. Check its quotation marks.",
            "MALFORMED_FILE",
        ) from None

"""The rows below a header, gathered block by block so that a file's text is never held whole."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.errors import InvalidInput
from causalwire.notes import counted
from causalwire.readers.decimals import Decimals
from causalwire.readers.text import Record
from causalwire.tables.axes import NAMES
from causalwire.tables.cells import MISSING

_SUMMARY_LABEL = re.compile(r"\W*((grand )?totals?|sum|mean|average)\W*", re.IGNORECASE)

# A column of text in one block: each row's index into the distinct cells, and those.
Texts = tuple[NDArray[Any], list[str]]


class Body:
    """Numbers are appended to one buffer, and the few columns of text are kept beside it.

    `breaks` indexes the rows that follow a blank row. `unit` is what a row of the file is called.
    """

    def __init__(self, header: list[str], decimals: Decimals, unit: str) -> None:
        self.header = header
        self.decimals = decimals
        self.breaks: list[int] = []
        self.row_count = 0
        # Names stay text, even 007.
        self.text_columns = set(NAMES.columns(header))
        self._unit = unit
        self._numbers = bytearray()
        self._texts: dict[int, list[tuple[int, Texts]]] = defaultdict(list)
        # The rows from which on the lines run in step again, and their lines.
        self._run_rows: list[int] = []
        self._run_lines: list[int] = []

    def place(self, row: int) -> str:
        run = bisect_right(self._run_rows, row) - 1
        return f"{self._unit} {self._run_lines[run] + row - self._run_rows[run]}"

    def add_records(self, records: Iterable[Record]) -> None:
        width = len(self.header)
        named_width = max(i for i, name in enumerate(self.header, 1) if name or i == 1)
        rows: list[list[str]] = []
        lines, blanks = [], []
        for record in records:
            if record.is_blank:
                blanks.append(len(rows))
                continue
            cells = record.cells
            if len(cells) != width:
                if len(cells) < named_width or any(map(str.strip, cells[width:])):
                    raise InvalidInput(
                        f"{self._unit.title()} {record.line} has {counted(len(cells), 'cell')}, "
                        f"and the header has {named_width}. Give every row one cell per column, "
                        "with NA where a value is missing, and remove any text above or below "
                        "the table.",
                        "RAGGED_ROW",
                    )
                cells = [*cells, *[""] * width][:width]
            rows.append(cells)
            lines.append(record.line)
        numbers = np.full((len(rows), width), np.nan)
        texts = {}
        for column, column_cells in enumerate(zip(*rows, strict=True)):
            is_plain = column not in self.text_columns and self.decimals.given != ","
            if is_plain and (parsed := _as_floats(column_cells)) is not None:
                numbers[:, column] = parsed
                self.decimals.saw_point = self.decimals.saw_point or "." in "".join(column_cells)
            else:
                codes, distinct = pd.factorize(np.array(column_cells, object))
                texts[column] = (codes, distinct.tolist())
        self.add_block(numbers, texts, np.array(lines, np.intp), blanks)

    def add_block(
        self,
        numbers: NDArray[np.float64],
        texts: Mapping[int, Texts],
        lines: NDArray[np.intp],
        blanks: Iterable[int],
    ) -> None:
        """Add rows x columns of numbers. `blanks` indexes the rows that follow a blank one."""
        start = self.row_count
        self.row_count += len(lines)
        self.breaks += [start + row for row in blanks]
        runs = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
        self._run_rows += (start + runs).tolist()
        self._run_lines += lines[runs].tolist()
        for column, (codes, cells) in texts.items():

            def place(code: int, column: int = column, codes: NDArray[Any] = codes) -> str:
                row = start + int((codes == code).argmax())
                return f"{self.place(row)}, column {self.header[column]!r}"

            cells = self.decimals.rewrite(cells, place)
            if column not in self.text_columns and (parsed := _as_floats(cells)) is not None:
                numbers[:, column] = np.take(parsed, codes)
            else:
                self.text_columns.add(column)
                self._texts[column].append((start, (codes.astype(np.int32), cells)))
        self._numbers += numbers.reshape(-1).view(np.uint8).data

    def finish(self) -> pd.DataFrame:
        """Hand over the rows as a frame that shares the buffer."""
        self.decimals.check()
        self.breaks = sorted(set(self.breaks) - {0, self.row_count})
        numbers = np.frombuffer(self._numbers).reshape(self.row_count, len(self.header))
        self._numbers = bytearray()
        if self._texts:
            columns: dict[int, NDArray[Any]] = dict(enumerate(numbers.T))
            for column in list(self._texts):
                columns[column] = _joined(numbers[:, column], self._texts.pop(column))
            frame = pd.DataFrame(columns, copy=False)
        else:
            frame = pd.DataFrame(numbers, copy=False)
        frame.columns = pd.Index(self.header)
        self._refuse_summary(frame.iloc[:, 0])
        return frame

    def _refuse_summary(self, labels: "pd.Series[Any]") -> None:
        if _SUMMARY_LABEL.fullmatch(str(labels.iloc[-1])) and not any(
            _SUMMARY_LABEL.fullmatch(str(label)) for label in labels.iloc[:-1].unique()
        ):
            place = self.place(self.row_count - 1).capitalize()
            raise InvalidInput(f"{place} sums up the rows above it. Remove it.", "SUMMARY_ROW")


def _as_floats(cells: Sequence[str]) -> list[float] | None:
    # float() reads "1_2" as twelve.
    if "_" in "".join(cells):
        return None
    try:
        return [np.nan if cell in MISSING else float(cell) for cell in cells]
    except ValueError:
        return None


def _joined(numbers: NDArray[np.float64], blocks: list[tuple[int, Texts]]) -> NDArray[np.object_]:
    """A column of text. The blocks above its first word were parsed as numbers, and stay so."""
    column = np.empty(len(numbers), object)
    column[: blocks[0][0]] = numbers[: blocks[0][0]]
    for start, (codes, cells) in blocks:
        distinct = np.array([cell or None for cell in cells], object)
        column[start : start + len(codes)] = distinct[codes]
    return column

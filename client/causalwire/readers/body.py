"""The rows below a header, gathered block by block so that a file's text is never held whole."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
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


class _CodedColumn:
    """A column from the row `start` on, as a small code for each row. A cell is kept only once."""

    def __init__(self, start: int) -> None:
        self.start = start
        self._code_of: dict[str, int] = defaultdict(count().__next__)
        self._blocks: list[NDArray[Any]] = []

    def add(self, codes: NDArray[Any], cells: list[str]) -> None:
        shared = np.fromiter(map(self._code_of.__getitem__, cells), np.intp, len(cells))
        self._blocks.append(shared.astype(np.min_scalar_type(-len(self._code_of)))[codes])

    def finish(self, may_be_numbers: bool) -> pd.Categorical[Any]:
        cells = list(self._code_of)
        numbers = _as_floats(cells) if may_be_numbers else None
        # 1 and 1.0 are one number, and an empty cell is missing.
        merged, distinct = pd.factorize(
            np.array([cell or None for cell in cells], object)
            if numbers is None
            else np.array(numbers)
        )
        codes = merged.astype(np.min_scalar_type(-len(cells)))[np.concatenate(self._blocks)]
        return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=distinct.dtype))


class Body:
    """Numbers are appended to one buffer, and the few columns of text are kept beside it.

    `breaks` indexes the rows that follow a blank row. `unit` is what a row of the file is called.
    `repetitive` columns are kept like text, which is smaller, though they may hold numbers.
    `buffered` are the columns that held numbers in the first block.
    """

    def __init__(
        self, header: list[str], decimals: Decimals, unit: str, repetitive: Iterable[int] = ()
    ) -> None:
        self.header = header
        self.decimals = decimals
        self.breaks: list[int] = []
        self.row_count = 0
        # Names stay text, even 007.
        self.text_columns = {*NAMES.columns(header), *repetitive}
        self._may_be_numbers = self.text_columns - set(NAMES.columns(header))
        self._unit = unit
        self._numbers = bytearray()
        self.buffered: list[int] = []
        self._texts: dict[int, _CodedColumn] = {}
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
        is_first = not self.row_count
        for column, parsed_cells in self.add_rows(texts, np.array(lines, np.intp), blanks).items():
            numbers[:, column] = parsed_cells
        if is_first:
            self.buffered = [i for i in range(width) if i not in self.text_columns]
        self.add_numbers(numbers.take(self.buffered, axis=1))

    def add_rows(
        self, texts: Mapping[int, Texts], lines: NDArray[np.intp], blanks: Iterable[int]
    ) -> dict[int, NDArray[np.float64]]:
        """Add all of a block but its numbers. `blanks` indexes the rows that follow a blank one.

        Returns the columns among `texts` that prove to be numbers.
        """
        start, numbers = self.row_count, {}
        self.row_count += len(lines)
        self.breaks += [start + row for row in blanks]
        is_one_run = lines.size and lines[-1] - lines[0] == len(lines) - 1
        runs = np.flatnonzero(np.diff(lines[: 1 if is_one_run else None], prepend=-1) != 1)
        self._run_rows += (start + runs).tolist()
        self._run_lines += lines[runs].tolist()
        for column, (codes, cells) in texts.items():

            def place(code: int, column: int = column, codes: NDArray[Any] = codes) -> str:
                row = start + int((codes == code).argmax())
                return f"{self.place(row)}, column {self.header[column]!r}"

            cells = self.decimals.rewrite(cells, place)
            if column not in self.text_columns and (parsed := _as_floats(cells)) is not None:
                numbers[column] = np.take(parsed, codes)
            else:
                self.text_columns.add(column)
                self._texts.setdefault(column, _CodedColumn(start)).add(codes, cells)
            if column in self._may_be_numbers:
                self.decimals.look_for_point(texts[column][1])
        return numbers

    def add_numbers(self, numbers: NDArray[np.float64]) -> None:
        """Add the block's rows of the `buffered` columns."""
        self._numbers += numbers.reshape(-1).view(np.uint8).data

    def finish(self) -> pd.DataFrame:
        """Hand over the rows as a frame that shares the buffer. Text is in pandas categoricals."""
        self.decimals.check()
        self.breaks = sorted(set(self.breaks) - {0, self.row_count})
        numbers = np.frombuffer(self._numbers).reshape(self.row_count, len(self.buffered))
        self._numbers = bytearray()
        frame = pd.DataFrame(numbers, columns=self.buffered, copy=False)
        if self._texts:
            columns: dict[int, Any] = {}
            while self._texts:
                column, coded = self._texts.popitem()
                columns[column] = cells = coded.finish(column in self._may_be_numbers)
                if coded.start:
                    # The blocks above a column's first word were parsed as numbers, and stay so.
                    above = frame[column].to_numpy()[: coded.start]
                    columns[column] = np.concatenate([above, cells.astype(object)])
            parts = frame.drop(columns=columns, errors="ignore"), pd.DataFrame(columns, copy=False)
            frame = pd.concat(parts, axis=1)[range(len(self.header))]
        frame.columns = pd.Index(self.header)
        self._refuse_summary(frame.iloc[:, 0])
        return frame

    def _refuse_summary(self, labels: pd.Series[Any]) -> None:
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

"""Tables with named columns: decide which are axes, which are labels and which are variables."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.dataset import Categories, Table, check_finite
from causalwire.errors import InvalidInput
from causalwire.notes import Note, listing
from causalwire.tables.axes import SERIES, TIME, holds_dates, read_series, read_times
from causalwire.tables.cells import Cells, Place, lookalikes, read_cells
from causalwire.tables.transposed import GENE_HEADING, looks_transposed, rows_have_names

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")
_ROW_NUMBER_NAME = re.compile(
    r"#|x|\.\.\.1|id|idx|index|level_0|no?\.?|nr|obs|sample|row[ _.]?(id|names?|number)?",
    re.IGNORECASE,
)


def from_frame(
    frame: pd.DataFrame,
    time: Hashable | None,
    series: Hashable | None,
    place: Place = lambda row: f"row {row + 1}",
) -> Table:
    """Split a frame into axes and variables, with a note for all that is assumed or left out."""
    if not len(frame):
        raise InvalidInput("The data have no rows. Give one row per time point.", "TOO_FEW_POINTS")
    columns = _Columns(frame, place)
    series_column = None if series is None else columns.take_series(series, None)
    times = columns.take_times(time)
    codes, labels = series_column or columns.take_series(None, times) or (None, [])
    if times is None and frame.shape[1] and GENE_HEADING.fullmatch(str(frame.columns[0])):
        raise rows_have_names(f"Column {frame.columns[0]!r}", frame.iloc[:2, 0])
    columns.drop_row_numbers()
    values, variables, categories = columns.take_variables(has_times=times is not None)
    check_finite(values, variables, place)
    notes = columns.notes
    for levels in [labels, *(each.levels for each in categories.values())]:
        if alike := lookalikes(levels):
            text = f"{listing(alike)} look alike but are kept apart. Check their spelling."
            notes.append(Note("SIMILAR_LABELS", text))
    return Table(values, variables, times, codes, labels, categories, notes)


class _Columns:
    """The columns of a frame that have no role yet, by position, since names may repeat."""

    def __init__(self, frame: pd.DataFrame, place: Place) -> None:
        self._frame = frame
        self._place = place
        self._names = [str(name).strip() for name in frame.columns.tolist()]
        self._kinds = [dtype.kind for dtype in frame.dtypes]
        self._left = dict.fromkeys(range(len(self._names)))
        self.notes: list[Note] = []

    def _column(self, position: int) -> "pd.Series[Any]":
        return self._frame.iloc[:, position].rename(self._names[position])

    def _take(self, position: int) -> "pd.Series[Any]":
        if position not in self._left:
            raise InvalidInput(
                f"Column {self._names[position]!r} cannot be both the time and the series. "
                "Name another with the time or series option.",
                "INVALID_OPTION",
            )
        del self._left[position]
        return self._column(position)

    def _title(self, position: int) -> str:
        name = self._names[position]
        return "The unnamed column" if _UNNAMED.fullmatch(name) else f"Column {name!r}"

    def _leave_out(self, position: int, why: str) -> None:
        del self._left[position]
        text = f"{self._title(position)} {why}, so it is not a variable."
        self.notes.append(Note("COLUMN_IGNORED", text))

    def take_times(self, given: Hashable | None) -> NDArray[np.float64] | None:
        position = TIME.find(self._names, given)
        if position is None:
            position = self._time_by_content()
        if position is None:
            return None
        if given is None:
            self._refuse_split_time(position)
            self.notes.append(Note("TIME_COLUMN", f"{self._title(position)} is taken as the time."))
        return read_times(self._take(position), self._place)

    def _refuse_split_time(self, position: int) -> None:
        """Refuse a time such as Hour that starts over just where another, such as Day, moves on."""
        if self._kinds[position] not in "iuf":
            return
        restarts = self._changes(position) < 0
        for other in TIME.doubtful_columns(self._names) if restarts.any() else []:
            if other in self._left and self._kinds[other] in "iuf":
                changes = self._changes(other)
                if (changes[restarts] > 0).any() and not changes[~restarts].any():
                    raise InvalidInput(
                        f"{listing([self._names[other], self._names[position]])} each hold a part "
                        "of the time. Combine them into one column; or, if the first tells "
                        "separate series apart, name it with the series option (--series).",
                        "AMBIGUOUS_COLUMN",
                    )

    def _changes(self, position: int) -> NDArray[np.float64]:
        return np.diff(self._column(position).to_numpy(np.float64, na_value=np.nan))

    def _time_by_content(self) -> int | None:
        for position in self._left:
            if self._kinds[position] in "mMO" and holds_dates(self._column(position)):
                return position
        for position in TIME.doubtful_columns(self._names):
            if position in self._left and self._kinds[position] in "iuf":
                rises = self._changes(position) > 0
                if rises.sum() >= 0.75 * rises.size:
                    return position
        return None

    def take_series(
        self, given: Hashable | None, times: NDArray[np.float64] | None
    ) -> tuple[NDArray[np.intp], list[str]] | None:
        position = SERIES.find(self._names, given)
        if position is None and times is not None:
            position = self._series_by_content(times)
        if position is None:
            return None
        if given is None:
            text = f"{self._title(position)} is taken to tell the series apart."
            self.notes.append(Note("SERIES_COLUMN", text))
        return read_series(self._take(position), self._place)

    def _series_by_content(self, times: NDArray[np.float64]) -> int | None:
        """Find a column with a doubtful name that accounts for the repeats among the times."""
        for position in SERIES.doubtful_columns(self._names):
            codes, labels = pd.factorize(self._column(position))
            if (
                len(np.unique(times)) < len(times)
                and 2 * len(labels) <= len(times)
                and pd.MultiIndex.from_arrays([codes, times]).is_unique
            ):
                return position
        return None

    def drop_row_numbers(self) -> None:
        for position in list(self._left):
            name = self._names[position]
            if _UNNAMED.fullmatch(name):
                column = self._column(position)
                if column.isna().all():
                    del self._left[position]
                elif self._kinds[position] in "iu" and (position == 0 or column.is_unique):
                    self._leave_out(
                        position, "is taken for row numbers (if it is the time, name it)"
                    )
            elif _ROW_NUMBER_NAME.fullmatch(name) and self._kinds[position] in "iu":
                numbers = self._column(position).to_numpy(np.float64, na_value=np.nan)
                if numbers[0] in (0, 1) and len(numbers) > 2 and (np.diff(numbers) == 1).all():
                    self._leave_out(position, "holds row numbers")

    def take_variables(
        self, has_times: bool
    ) -> tuple[NDArray[np.float64], list[str], dict[str, Categories]]:
        parsed: dict[int, Cells] = {}
        for position in [each for each in self._left if self._kinds[each] not in "biuf"]:
            if cells := self._read_variable(position, has_times):
                parsed[position] = cells
        if spellings := sorted({text for each in parsed.values() for text in each.read_as_missing}):
            text = f"Among numbers, {listing(spellings)} is read as missing."
            self.notes.append(Note("MISSING_SPELLING", text))

        left = list(self._left)
        if unnamed := [position for position in left if not self._names[position]]:
            raise InvalidInput(
                f"Column {unnamed[0] + 1} has no name. Name it or remove it.", "EMPTY_NAME"
            )
        plain = [i for i, position in enumerate(left) if position not in parsed]
        numbers = (
            self._frame.iloc[:, [left[i] for i in plain]]
            if len(plain) < len(self._names)
            else self._frame
        )
        values = numbers.to_numpy(np.float64, na_value=np.nan)
        if parsed:
            # Filled column by column and transposed once, which spares a strided write for each.
            by_column = np.empty((len(left), len(values)))
            by_column[plain] = values.T
            for i, position in enumerate(left):
                if position in parsed:
                    by_column[i] = parsed[position].values
            values = np.ascontiguousarray(by_column.T)
        categories = {
            self._names[i]: each.categories for i, each in parsed.items() if each.categories
        }
        return values, [self._names[position] for position in left], categories

    def _read_variable(self, position: int, has_times: bool) -> Cells | None:
        """Read a column that is not plainly numeric, unless it only labels the rows."""
        column = self._column(position)
        if holds_dates(column):
            self._leave_out(position, "holds dates other than the time")
            return None
        if column.dtype.kind == "c" or not pd.api.types.is_hashable(column.array[0]):
            raise InvalidInput(
                f"{self._title(position)} holds neither real numbers nor text. Remove it.",
                "INVALID_DATA",
            )
        cells = read_cells(column, self._place)
        if cells.categories is None or isinstance(column.dtype, pd.CategoricalDtype):
            return cells
        levels = cells.categories.levels
        # Lists of genes often repeat a few names.
        if len(column) < 3 or len(levels) < 0.9 * len(column):
            return cells
        name = self._names[position]
        if not has_times:
            if looks_transposed(name, [self._names[i] for i in self._left if i != position]):
                raise rows_have_names(self._title(position), levels[:2])
            if not _UNNAMED.fullmatch(name):
                # The analysis sets identifiers aside, as it must for callers in other languages.
                return cells
        self._leave_out(position, "only labels the rows")
        return None

"""Tables with named columns: decide which are axes, which are labels and which are variables."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.dataset import Categories, Table, check_finite, series_from_restarts
from causalwire.errors import InvalidInput
from causalwire.notes import Note, listing
from causalwire.tables.axes import BRANCH, GROUP, PSEUDOTIME, SERIES, TIME, headings_of
from causalwire.tables.cells import (
    Cells,
    factorise,
    gather,
    lookalikes,
    note_missing_spellings,
    read_cells,
    variable_names,
)
from causalwire.tables.merging import average_repeats, without_untimed_rows
from causalwire.tables.reading import Place, Reading
from causalwire.tables.times import holds_dates, note_unit, read_times

UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")
_ROW_NUMBER_NAME = re.compile(
    r"#|x|\.\.\.1|id|idx|index|level_0|no?\.?|nr|obs|sample|row[ _.]?(id|names?|number)?",
    re.IGNORECASE,
)
_SERIES_ID = re.compile(r"id|sample([ _.-]?(id|name))?", re.IGNORECASE)
_REMARKS = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)
_FEWEST_STEPS = 3


@dataclass(frozen=True)
class Axes:
    """Each row's time and series. With `averages`, rows that share both are merged."""

    times: NDArray[np.float64] | None = None
    series: NDArray[np.intp] | None = None
    labels: Sequence[str] = ()
    notes: Sequence[Note] = ()
    averages: bool = False

    def applied_to(self, table: Table) -> Table:
        notes = [*table.notes, *self.notes, *note_lookalikes(self.labels)]
        table = replace(
            table, times=self.times, series=self.series, series_labels=self.labels, notes=notes
        )
        return average_repeats(without_untimed_rows(table)) if self.averages else table


def require_rows(frame: pd.DataFrame) -> None:
    if not len(frame):
        raise InvalidInput("The data have no rows. Give one row per time point.", "TOO_FEW_POINTS")


def from_frame(frame: pd.DataFrame, reading: Reading, place: Place) -> Table:
    """Split a frame into axes and variables, with a note for all that is assumed or left out."""
    columns = _Columns(frame, place, has_variables=True)
    axes = columns.take_axes(reading)
    columns.drop_row_numbers()
    values, variables, categories = columns.take_variables(has_times=axes.times is not None)
    check_finite(values, variables, place)
    notes = [*columns.notes, *variable_names(variables, place)[1]]
    notes += [note for each in categories.values() for note in note_lookalikes(each.levels)]
    return axes.applied_to(Table(values, variables, categories=categories, notes=notes))


def read_axes(about: pd.DataFrame, reading: Reading, place: Place) -> Axes:
    """Find the axes in a frame that describes samples and holds no variables."""
    columns = _Columns(about, place, has_variables=False)
    return replace(columns.take_axes(reading), notes=columns.notes)


def note_lookalikes(labels: Sequence[str]) -> list[Note]:
    alike = lookalikes(labels)
    text = f"{listing(alike)} look alike but are kept apart. Check their spelling."
    return [Note("SIMILAR_LABELS", text)] if alike else []


def _may_tell_series(name: str) -> bool:
    return any(each.fullmatch(name) for each in (SERIES.usual, SERIES.doubtful, GROUP))


class _Columns:
    """The columns of a frame that have no role yet, by position, since names may repeat."""

    def __init__(self, frame: pd.DataFrame, place: Place, has_variables: bool) -> None:
        self._has_variables = has_variables
        self._frame = frame
        self._place = place
        self._names = headings_of(frame)
        self._kinds = [dtype.kind for dtype in frame.dtypes]
        self._left = dict.fromkeys(range(len(self._names)))
        self._asked_series: list[int] = []
        self.notes: list[Note] = []

    def _column(self, position: int) -> pd.Series[Any]:
        return self._frame.iloc[:, position].rename(self._names[position])

    def _take(self, position: int) -> pd.Series[Any]:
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
        return "The unnamed column" if UNNAMED.fullmatch(name) else f"Column {name!r}"

    def _leave_out(self, position: int, why: str) -> None:
        del self._left[position]
        text = f"{self._title(position)} {why}, so it is not a variable."
        self.notes.append(Note("COLUMN_IGNORED", text))

    def _refuse_missing(self, missing: NDArray[np.bool_], position: int, role: str) -> None:
        if missing.any():
            raise InvalidInput(
                f"Column {self._names[position]!r} gives no {role} for "
                f"{self._place(int(missing.argmax()))}. Fill it in or remove the row.",
                f"INVALID_{role.upper()}",
            )

    def take_axes(self, reading: Reading) -> Axes:
        series_columns = self._asked_series = SERIES.find_all(self._names, reading.series)
        for position in series_columns:
            self._take(position)
        times, is_pseudotime = None, False
        if (time_column := self._find_time(reading.time)) is not None:
            times = read_times(self._take(time_column), self._place, reading.dates)
            self.notes += note_unit(self._column(time_column))
            is_pseudotime = bool(PSEUDOTIME.fullmatch(self._names[time_column]))
            if not is_pseudotime:
                self._refuse_missing(~np.isfinite(times), time_column, "time")
        axes = Axes(times, averages=is_pseudotime or reading.repeats is not None)
        if not series_columns and (
            series_columns := self._find_series(times, is_pseudotime, reading.repeats is not None)
        ):
            for position in series_columns:
                self._take(position)
            titles = " with ".join(map(self._title, series_columns)).replace("with Column", "with")
            self.notes.append(Note("SERIES_COLUMN", f"{titles} is taken to tell the series apart."))
        if not series_columns:
            return axes
        series, labels = self._read_series(series_columns)
        return replace(axes, series=series, labels=labels)

    def _find_time(self, given: Hashable | None) -> int | None:
        position = TIME.find(self._names, given)
        if position is None:
            position = self._time_by_content()
        if position is not None and given is None:
            self._refuse_split_time(position)
            self.notes.append(Note("TIME_COLUMN", f"{self._title(position)} is taken as the time."))
        return position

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
        doubtful = [i for i in TIME.doubtful_columns(self._names) if i in self._left]
        if doubtful and not self._has_variables:
            return replace(TIME, usual=TIME.doubtful).find(
                [name if i in doubtful else "" for i, name in enumerate(self._names)], None
            )
        for position in self._left:
            if self._kinds[position] in "mMO" and holds_dates(self._column(position)):
                return position
        return next((i for i in doubtful if self._kinds[i] in "iuf" and self._runs_on(i)), None)

    def _runs_on(self, position: int) -> bool:
        """Whether numbers mostly rise, or in any order are even steps or every series' schedule."""
        rises = self._changes(position) > 0
        if rises.sum() >= 0.75 * rises.size:
            return True
        column = self._column(position)
        steps, counts = np.unique(column.to_numpy(np.float64, na_value=np.nan), return_counts=True)
        if len(steps) < _FEWEST_STEPS or not np.isfinite(steps).all():
            return False
        if counts.max() == 1:
            return len(steps) > _FEWEST_STEPS and np.allclose(np.diff(steps), steps[1] - steps[0])
        keys = [
            self._column(i)
            for i, name in enumerate(self._names)
            if i in self._asked_series or _may_tell_series(name)
        ]
        if not keys:
            return False
        # Some samples may have been lost.
        is_filled = len(column) >= 0.75 * len(steps) * pd.MultiIndex.from_arrays(keys).nunique()
        return is_filled and pd.MultiIndex.from_arrays([*keys, column]).is_unique

    def _read_series(self, positions: Sequence[int]) -> tuple[NDArray[np.intp], list[str]]:
        """Number the series in order of appearance, and give their labels."""
        series, labels = np.zeros(len(self._frame), np.intp), [""]
        for position in positions:
            codes, texts = factorise(self._column(position))
            self._refuse_missing(codes < 0, position, "series")
            series, pairs = pd.factorize(series * len(texts) + codes)
            earlier, own = np.divmod(pairs, len(texts))
            labels = [
                "_".join(filter(None, (labels[i], texts[j])))
                for i, j in zip(earlier, own, strict=True)
            ]
        return series, labels

    def _find_series(
        self, times: NDArray[np.float64] | None, is_pseudotime: bool, averages: bool
    ) -> list[int]:
        """The column with a usual name, and the fewest doubtful ones that account for repeats."""
        usual = SERIES.find(self._names, None)
        named = [] if usual is None else [usual]
        if times is None:
            return named
        if is_pseudotime and not self._has_variables:
            # Cells tie by chance, so a batch that happens to part the ties is no series.
            return named + [i for i, name in enumerate(self._names) if BRANCH.fullmatch(name)]
        doubtful = SERIES.doubtful_columns(self._names)
        groups = [i for i, name in enumerate(self._names) if GROUP.fullmatch(name)]
        if named or doubtful or not self._has_variables:
            doubtful += groups
        else:
            ids = [i for i, name in enumerate(self._names) if _SERIES_ID.fullmatch(name)]
            doubtful = [i for i in groups + ids if self._keeps_to_runs(i, times)]
        candidates = [i for i in dict.fromkeys(doubtful) if i in self._left]
        if not candidates:
            return named
        codes = {i: pd.factorize(self._column(i))[0] for i in [*named, *candidates]}
        for count in range(4):
            for added in combinations(candidates, count):
                keys = [np.zeros(len(times)), *(codes[i] for i in (*named, *added))]
                if pd.MultiIndex.from_arrays([*keys, times]).is_unique and (
                    not added or 2 * pd.MultiIndex.from_arrays(keys).nunique() <= len(times)
                ):
                    return sorted([*named, *added])
        if averages:
            # Replicates may be averaged, but never two conditions.
            return sorted(
                {*named, *(i for i in groups if i in self._left and np.ptp(codes.get(i, 0)))}
            )
        return named

    def _keeps_to_runs(self, position: int, times: NDArray[np.float64]) -> bool:
        """Where the times start over, a column that changes in between is a variable."""
        runs = series_from_restarts(times, len(times))
        changes = np.diff(pd.factorize(self._column(position))[0]) != 0
        return not runs[-1] or not (changes & (np.diff(runs) == 0)).any()

    def _holds_whole_numbers(self, position: int) -> bool:
        kind = self._kinds[position]
        return kind in "iu" or (kind == "f" and bool((self._column(position) % 1 == 0).all()))

    def drop_row_numbers(self) -> None:
        for position in list(self._left):
            name = self._names[position]
            if UNNAMED.fullmatch(name):
                column = self._column(position)
                if column.isna().all():
                    del self._left[position]
                elif self._holds_whole_numbers(position) and (position == 0 or column.is_unique):
                    self._leave_out(
                        position, "is taken for row numbers (if it is the time, name it)"
                    )
            elif _ROW_NUMBER_NAME.fullmatch(name) and self._holds_whole_numbers(position):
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
        self.notes += note_missing_spellings(parsed.values())

        left = list(self._left)
        if unnamed := [position for position in left if not self._names[position]]:
            raise InvalidInput(
                f"Column {unnamed[0] + 1} has no name. Name it or remove it.", "EMPTY_NAME"
            )
        if parsed or len(left) < len(self._names) or not self._frame.columns.size:
            values = gather(self._frame, left, parsed)
        else:
            values = self._frame.to_numpy(np.float64, na_value=np.nan)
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
        name = self._names[position]
        if _REMARKS.fullmatch(name) or (not name and 2 * column.count() < len(column)):
            self._leave_out(position, "holds remarks")
            return None
        cells = read_cells(column, self._place)
        if cells.categories is None or isinstance(column.dtype, pd.CategoricalDtype):
            return cells
        levels = cells.categories.levels
        # Lists of genes often repeat a few names.
        if len(column) < 3 or len(levels) < 0.9 * len(column):
            return cells
        if not has_times and not UNNAMED.fullmatch(name):
            # The analysis sets identifiers aside, as it must for callers in other languages.
            return cells
        self._leave_out(position, "only labels the rows")
        return None

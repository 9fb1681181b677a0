"""Find the columns that hold each row's time and series, and turn them into numbers."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.tables.cells import Place, as_number, factorise

UNIT = r"(ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|months?|years?)"
_DURATION = re.compile(rf"-?[\d.]+\s*{UNIT}|(\d+ days? )?\d+:\d\d:\d\d(\.\d+)?")
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d?\b.*")
_SECONDS_PER_MEAN_MONTH = 2_629_746


@dataclass(frozen=True)
class Axis:
    """The names that mark a column as an axis. A `doubtful` one might also be a variable's."""

    option: str
    usual: re.Pattern[str]
    doubtful: re.Pattern[str]

    def has_name(self, name: Hashable) -> bool:
        return bool(self.usual.fullmatch(str(name).strip()))

    def find(self, names: Sequence[str], given: Hashable | None) -> int | None:
        """The position of the column that was asked for, or else of the one with a usual name."""
        if given is None:
            found = [i for i, name in enumerate(names) if self.has_name(name)]
        else:
            wanted = str(given).strip()
            found = [i for i, name in enumerate(names) if name == wanted]
            found = found or [i for i, name in enumerate(names) if name.lower() == wanted.lower()]
            if not found:
                raise InvalidInput(
                    f"There is no column {wanted!r} to take the {self.option} from. "
                    f"The columns are {listing(names)}.",
                    "UNKNOWN_COLUMN",
                )
        if len(found) > 1:
            raise InvalidInput(
                f"{listing(names[i] for i in found)} could each be the {self.option} column. Name "
                f"one with the {self.option} option (--{self.option}), or remove the others.",
                "AMBIGUOUS_COLUMN",
            )
        return found[0] if found else None

    def doubtful_columns(self, names: Sequence[str]) -> list[int]:
        return [i for i, name in enumerate(names) if self.doubtful.fullmatch(name)]


TIME = Axis(
    "time",
    re.compile(
        r"(time[ _.-]?(point|step|stamp)?s?|steps?|date([ _.-]?time)?|(dpt_)?pseudotime)"
        rf"(\s*[(\[].*[)\]]|[ _./]+(in )?{UNIT}\.?)?",
        re.IGNORECASE,
    ),
    re.compile(r"(second|minute|hour|day|week|month|year)s?", re.IGNORECASE),
)
SERIES = Axis(
    "series",
    re.compile(r"(series|replicate|trajectory)([ _.-]?(id|no|number))?", re.IGNORECASE),
    # rep and run are also genes.
    re.compile(r"(rep|run|trial|subject|patient|experiment|condition)([ _.-]?id)?", re.IGNORECASE),
)


def holds_dates(column: "pd.Series[Any]") -> bool:
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    # By index, since iterating over a pandas categorical first copies all of it.
    cells = map(column.array.__getitem__, range(len(column)))
    return column.dtype.kind == "O" and all(_ISO_DATE.fullmatch(str(cell)) for cell in cells)


def read_times(column: "pd.Series[Any]", place: Place) -> NDArray[np.float64]:
    """Numbers stay as they are. Dates and durations become seconds."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind not in "iufmM":
        column = _parse_times(column, place)
    _refuse_missing(column.isna().to_numpy(), column.name, "time", place)
    if column.dtype.kind == "M":
        return _seconds_since_first(pd.DatetimeIndex(column))
    if column.dtype.kind == "m":
        return np.asarray(column.to_numpy() / np.timedelta64(1, "s"), np.float64)
    return column.to_numpy(np.float64)


def read_series(column: "pd.Series[Any]", place: Place) -> tuple[NDArray[np.intp], list[str]]:
    """Number the series in order of appearance, and give their labels."""
    codes, labels = factorise(column)
    _refuse_missing(codes < 0, column.name, "series", place)
    return codes, labels


def _refuse_missing(missing: NDArray[np.bool_], name: Hashable, role: str, place: Place) -> None:
    if missing.any():
        raise InvalidInput(
            f"Column {name!r} gives no {role} for {place(int(missing.argmax()))}. "
            "Fill it in or remove the row.",
            f"INVALID_{role.upper()}",
        )


def _parse_times(column: "pd.Series[Any]", place: Place) -> "pd.Series[Any]":
    """Read text in the form of its first cell. Dates such as 01/02/2024 are never guessed at."""
    codes, texts = factorise(column)
    _refuse_missing(codes < 0, column.name, "time", place)
    cells = pd.Series(np.array(texts, object)[codes], name=column.name)
    parsed: pd.Series[Any]
    if any(_DURATION.fullmatch(text) for text in texts):
        # pandas would take a bare number for nanoseconds, which is right only for zero.
        spelled = cells.where(np.array([not as_number(cell) for cell in cells]))
        parsed = pd.to_timedelta(spelled.str.replace(r"d$", "D", regex=True), errors="coerce")
    elif _ISO_DATE.fullmatch(texts[0]):
        parsed = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    else:
        parsed = cells.map(as_number).astype(np.float64)
    if parsed.isna().any():
        row = int(parsed.isna().argmax())
        raise InvalidInput(
            f"The time {cells[row]!r} in {place(row)} of column {column.name!r} is not readable. "
            "Write all times as numbers, as durations such as '30 min', or as dates in the form "
            "2024-01-31 14:00.",
            "INVALID_TIME",
        )
    return parsed


def _seconds_since_first(dates: pd.DatetimeIndex) -> NDArray[np.float64]:
    """Calendar steps stay even, though months differ in length and clocks change in summer."""
    if dates.is_normalized:
        dates = dates.tz_localize(None)
        if dates.is_month_end.all() or dates.day.nunique() == 1:
            months = np.asarray(12 * dates.year + dates.month, np.float64)
            return np.asarray((months - months.min()) * _SECONDS_PER_MEAN_MONTH)
    return np.asarray((dates - dates.min()).total_seconds(), np.float64)

"""Rows of a live stream, which come one or a few at a time and are never seen together."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire import checks
from causalwire.dataset import Dataset, check_variables
from causalwire.errors import InvalidInput
from causalwire.notes import counted, listing
from causalwire.tables.axes import SERIES, TIME
from causalwire.tables.cells import MISSING, as_number, with_usual_types
from causalwire.windows import Rows


class LiveTable:
    """Fixes its columns at the first sample, and holds every later one to them.

    Args:
        variables: The names of unnamed columns, or else the named columns to use.
        time: The time column. Default: one with a name such as `Time`.
    """

    def __init__(self, variables: Iterable[str] | None, time: str | None) -> None:
        self._chosen = None if variables is None else checks.names("variables", variables)
        self._time = time
        self.variables: list[str] = []
        self._row_count = 0
        self._last_time = -np.inf

    def rows(self, sample: Any) -> Rows:
        """Take a row or a block: an array, a list, a mapping, a Series or a DataFrame."""
        names, cells = self._named(sample)
        if not self.variables:
            self._fix_columns(names)
        position = {name: column for column, name in enumerate(names)}
        if absent := [
            name for name in (*self.variables, self._time) if name and name not in position
        ]:
            raise self._fault(0, f"lacks {listing(absent)}. Give NaN for a missing value")
        if not self._chosen and len(names) > len(self.variables) + bool(self._time):
            raise self._fault(0, "has more columns than the first. Choose some with variables")
        rows = {"values": self._numbers(cells[:, [position[name] for name in self.variables]])}
        if self._time:
            rows["times"] = self._times(cells[:, position[self._time]])
        self._row_count += len(cells)
        return rows

    def _named(self, sample: Any) -> tuple[Sequence[str], NDArray[Any]]:
        if isinstance(sample, Dataset):
            if sample.categories or len(sample.series_labels) > 1:
                raise self._fault(
                    0, "has categories or several series. Watch one series of numbers"
                )
            frame = pd.DataFrame(sample.values, columns=list(sample.variables))
            sample = frame if sample.times is None else frame.assign(Time=sample.times)
        if isinstance(sample, pd.DataFrame):
            sample = with_usual_types(sample)
            if sample.index.dtype.kind in "mM" or TIME.has_name(sample.index.name):
                sample = sample.reset_index(names=sample.index.name or "Time")
            return list(map(str, sample.columns)), sample.to_numpy()
        if hasattr(sample, "keys"):
            row = dict(sample.items())
            return list(map(str, row)), np.fromiter(row.values(), object)[None]
        cells = np.atleast_2d(
            sample if isinstance(sample, np.ndarray) else np.array(sample, object)
        )
        names = self._chosen or self.variables or [f"x{index}" for index in range(cells.shape[-1])]
        if cells.ndim > 2 or cells.shape[1] != len(names):
            shape = f"has the shape {np.shape(sample)}"
            raise self._fault(0, f"{shape}. Give rows of {counted(len(names), 'value')}")
        return names, cells

    def _fix_columns(self, names: Sequence[str]) -> None:
        column = TIME.find(names, self._time)
        self._time = None if column is None else names[column]
        self.variables = [name for name in self._chosen or names if name != self._time]
        check_variables(self.variables)
        if not self._chosen and (series := list(filter(SERIES.has_name, names))):
            raise self._fault(0, f"has the column {series[0]!r}. Watch one series, without it")

    def _numbers(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        if cells.dtype.kind in "biuf":
            return cells.astype(np.float64)
        numbers = np.empty(cells.shape)
        for (row, column), cell in np.ndenumerate(cells):
            if (number := _number(cell)) is None:
                raise self._fault(
                    row, f"has {cell!r} for {self.variables[column]!r}. Give a number"
                )
            numbers[row, column] = number
        return numbers

    def _times(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        times = np.array([_seconds(cell) for cell in cells], np.float64)
        if not (rising := np.diff(times, prepend=self._last_time) > 0).all():
            row = int(rising.argmin())
            raise self._fault(
                row,
                f"has the time {cells[row]!s}, which is unreadable or not after the last. "
                "Give rising numbers, or dates in the form 2024-01-31 14:00",
                "INVALID_TIME",
            )
        self._last_time = times.max(initial=self._last_time)
        return times

    def _fault(self, row: int, fault: str, reason: str = "INVALID_SAMPLE") -> InvalidInput:
        return InvalidInput(f"Sample {self._row_count + row + 1:,} {fault}.", reason)


def _number(cell: Any) -> float | None:
    if isinstance(cell, str):
        return np.nan if cell.strip() in MISSING else as_number(cell)
    try:
        return np.nan if cell is None or cell is pd.NA else float(cell)
    except TypeError, ValueError:
        return None


def _seconds(cell: Any) -> float:
    # Before numbers, since float() would count numpy's own in whatever unit each has.
    if isinstance(cell, timedelta | np.timedelta64):
        return float(pd.Timedelta(cell).total_seconds())
    if not isinstance(cell, np.datetime64) and (number := _number(cell)) is not None:
        return number
    date = pd.to_datetime(cell, format="ISO8601", errors="coerce", utc=True)
    return np.nan if pd.isna(date) else float(date.timestamp())

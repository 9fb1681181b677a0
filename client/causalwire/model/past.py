"""What each row may know of the rows before it: one rule for fitting and for forecasting."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]

# An interval is a step if rounding it to whole steps gives one.
_TOLERANCE = 0.5
# However uneven the sampling, an interval of so many typical ones is a gap.
_LONGEST_UNEVEN_STEP = 10


class Input(NamedTuple):
    """A variable, `lag` steps ago."""

    variable: str
    lag: int


class Steps(NamedTuple):
    """The intervals that count as one step: those strictly between these two."""

    shortest: float
    longest: float

    def admit(self, intervals: Floats) -> NDArray[np.bool_]:
        return (self.shortest < intervals) & (intervals < self.longest)


def steps_of(times: Floats | None, series: Integers) -> Steps | None:
    """Intervals near the median if most are. Otherwise the sampling is uneven by design."""
    if times is None or not (intervals := np.diff(times)[np.diff(series) == 0]).size:
        return None
    typical = float(np.quantile(intervals, 0.5, method="lower"))
    even = Steps(typical * (1 - _TOLERANCE), typical * (1 + _TOLERANCE))
    if even.admit(intervals).mean() > 0.5:
        return even
    longest = min(float(intervals.max()) * (1 + _TOLERANCE), typical * _LONGEST_UNEVEN_STEP)
    return Steps(float(intervals.min()) * (1 - _TOLERANCE), longest)


class Past:
    """Columns whose rows are sorted by series and time, to be read at any lag.

    Attributes:
        history: The number of unbroken steps that lead up to each row.
    """

    def __init__(self, columns: Mapping[str, Floats], history: Integers) -> None:
        self._columns = columns
        self.history = history
        self._rows: Integers = np.arange(len(history))

    def __getitem__(self, wanted: Input) -> Floats:
        """NaN where the lag would leave the series or cross a gap."""
        values = self._columns[wanted.variable].take(self._rows - wanted.lag, mode="clip")
        return np.where(self.history >= wanted.lag, values, np.nan)

    def after(self, rows: Integers) -> Past:
        """As seen from one step after each of `rows`."""
        ahead = Past(self._columns, self.history[rows] + 1)
        ahead._rows = rows + 1
        return ahead


def history_of(times: Floats | None, series: Integers, steps: Steps | None) -> Integers:
    """The number of unbroken steps that lead up to each row."""
    follows = np.diff(series, prepend=-1) == 0
    if times is not None and steps is not None:
        follows[1:] &= steps.admit(np.diff(times))
    rows = np.arange(len(series))
    return rows - np.maximum.accumulate(np.where(follows, 0, rows))

"""A checked table of measurements, in the one shape that the wire and the engines take."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted, listing

# Rows that rise in time for this long on average were not shuffled.
_LONG_RUN = 5
# Categories are checked in blocks of so many cells, which stay in the cache.
_BLOCK_CELLS = 2**15

Levels = Mapping[Any, Iterable[object]]


@dataclass(frozen=True)
class Categories:
    """The levels of a categorical variable, whose values are indices into them."""

    levels: tuple[str, ...]
    ordered: bool = False


@dataclass(frozen=True)
class Table:
    """A table before it is checked, with its rows in any order. The fields are `Dataset`'s."""

    values: NDArray[np.float64]
    variables: Sequence[str]
    times: NDArray[np.float64] | None = None
    series: NDArray[np.integer[Any]] | None = None
    series_labels: Sequence[str] = ()
    categories: Mapping[str, Categories] = field(default_factory=dict)
    notes: Sequence[Note] = ()
    from_array: bool = False


class Dataset:
    """One or more series of measurements of the same variables.

    Args:
        data: A DataFrame, an AnnData, an array of steps x variables or of series x steps x
            variables, or a list of such tables with one series in each.
        time: The column that holds each row's time. Default: a column or index with a name such
            as `Time`. Without one, rows are consecutive steps.
        series: The column that says which series a row belongs to. Default: one with a name such
            as `Series` or `Replicate`. Without one, a series starts wherever the times start over.
        levels: For some variables, all their levels from low to high, as in
            `{"dose": ["low", "high"]}`. That makes them ordered categories, whose edges have signs.
        reading: `layout`, `samples`, `pattern`, `names`, `values`, `layer`, `duplicates`,
            `repeats` and `dates`, as `cw.read` takes them.

    Attributes:
        values: Shape (rows, variables), sorted by series and then by time. NaN is missing.
        variables: The columns' names.
        times: Each row's time, or None.
        series: Each row's index into `series_labels`.
        series_labels: The series' names.
        categories: The levels of each categorical variable.
        notes: What was assumed in reading the data.
        from_array: Whether the data came as an array, whose rows are time steps by definition.
    """

    values: NDArray[np.float64]
    variables: tuple[str, ...]
    times: NDArray[np.float64] | None
    series: NDArray[np.int32]
    series_labels: tuple[str, ...]
    categories: dict[str, Categories]
    notes: list[Note]
    from_array: bool

    def __init__(
        self,
        data: object,
        time: Hashable | None = None,
        series: Hashable | Sequence[str] | None = None,
        *,
        levels: Levels | None = None,
        **reading: Any,
    ) -> None:
        from causalwire.tables import to_table

        self._adopt(to_table(data, time, series, levels, **reading))

    @classmethod
    def from_table(cls, table: Table) -> Self:
        """Check and sort plain arrays, without pandas."""
        dataset = cls.__new__(cls)
        dataset._adopt(table)
        return dataset

    def _adopt(self, table: Table) -> None:
        check_variables(table.variables)
        _check_values(table)
        self.variables = tuple(table.variables)
        self.categories = dict(table.categories)
        self.notes = list(table.notes)
        self.from_array = table.from_array
        self.series, self.series_labels = _number_series(table)
        if table.series is None and len(self.series_labels) > 1:
            text = f"The times start over, so the rows are {len(self.series_labels)} series."
            self.notes.append(Note("TIME_RESTARTS", text))
        self.values, self.times = table.values, table.times
        self._sort_rows(has_series=table.series is not None)

    def _sort_rows(self, has_series: bool) -> None:
        keys = (self.series,) if self.times is None else (self.times, self.series)
        order = np.lexsort(keys)
        given_times = self.times
        if (np.diff(order) < 0).any():
            self.values, self.series = self.values[order], self.series[order]
            self.times = None if self.times is None else self.times[order]
        if self.times is None:
            return
        repeats = np.flatnonzero((np.diff(self.times) == 0) & (np.diff(self.series) == 0))
        if repeats.size:
            row = repeats[0]
            raise InvalidInput(
                f"Time {self.times[row]:.15g} is repeated in series "
                f"{self.series_labels[self.series[row]]!r} (rows {order[row] + 1} and "
                f"{order[row + 1] + 1}). If these are replicates, name the column that tells them "
                "apart with the series option (--series); otherwise remove one of them, or average "
                "them with --repeats mean.",
                "REPEATED_TIME",
            )
        # Series may take turns row by row: only a move within one series changes its meaning.
        if ((np.diff(order) < 0) & (np.diff(self.series) == 0)).any():
            if given_times is not None and not has_series:
                _refuse_overlapping_runs(given_times)
            text = "The rows were not in order of time, so they were sorted."
            self.notes.append(Note("ROWS_SORTED", text))

    def __str__(self) -> str:
        return (
            f"{counted(len(self.variables), 'variable')}, {len(self.series_labels):,} series, "
            f"{counted(len(self.values), 'row' if self.times is None else 'time point')}, "
            f"{counted(int(np.isnan(self.values).sum()), 'missing value')}"
        )

    def __repr__(self) -> str:
        return f"<Dataset: {self}>"


def check_variables(variables: Sequence[str]) -> None:
    """Refuse names that cannot be those of a graph's nodes."""
    if len(variables) < 2:
        raise InvalidInput(
            "A graph needs at least two variables, and the data have "
            f"{listing(variables) or 'none'}. Give each variable a column of its own.",
            "TOO_FEW_VARIABLES",
        )
    if "" in variables:
        raise InvalidInput(
            f"Variable {variables.index('') + 1} has no name. Name it or remove it.", "EMPTY_NAME"
        )
    if repeated := [name for name, count in Counter(variables).items() if count > 1]:
        raise InvalidInput(
            f"Duplicate variable names: {listing(repeated)}. Rename them, or say what to do with "
            "--duplicates mean, sum or keep.",
            "DUPLICATE_NAME",
        )


def check_finite(
    values: NDArray[np.float64], variables: Sequence[str], place: Callable[[int], str]
) -> None:
    """Refuse an infinity. `place` words a row's place from its index."""
    infinite = np.isinf(values)
    if infinite.any():
        row, column = np.argwhere(infinite)[0]
        raise InvalidInput(
            f"Variable {variables[column]!r} is infinite in {place(row)}. Replace the value "
            "or mark it as missing; the logarithm of zero is a common cause.",
            "INFINITE_VALUE",
        )


def _refuse_overlapping_runs(times: NDArray[np.float64]) -> None:
    """Refuse to interleave what look like separate series. Blocks that are out of order pass."""
    starts = np.flatnonzero(np.diff(times, prepend=np.inf) < 0)
    if len(times) < _LONG_RUN * len(starts):
        return
    runs = np.searchsorted(starts, np.argsort(times), side="right")
    # A misplaced row or block makes sorting switch runs twice; interleaving does so throughout.
    if np.count_nonzero(np.diff(runs)) > max(2 * len(starts), _LONG_RUN):
        raise InvalidInput(
            f"The rows form {len(starts):,} runs that overlap in time; the second starts in row "
            f"{starts[1] + 1}. If they are separate series, name the column that tells them apart "
            "with the series option (--series). If they are one, sort the rows by time.",
            "OVERLAPPING_TIMES",
        )


def _check_values(table: Table) -> None:
    if not len(table.values):
        raise InvalidInput("The data have no rows. Give one row per time point.", "TOO_FEW_POINTS")
    check_finite(table.values, table.variables, lambda row: f"row {row + 1}")
    if table.times is not None and not np.isfinite(table.times).all():
        raise InvalidInput(
            f"The time in row {np.argmin(np.isfinite(table.times)) + 1} is missing or infinite. "
            "Give the row a time or remove it.",
            "INVALID_TIME",
        )
    if table.categories:
        _check_categories(table)


def _check_categories(table: Table) -> None:
    position = {name: column for column, name in enumerate(table.variables)}
    if unknown := [name for name in table.categories if name not in position]:
        raise InvalidInput(
            f"Categories are declared for {unknown[0]!r}, which is not a variable.",
            "UNKNOWN_VARIABLE",
        )
    columns = np.array([position[name] for name in table.categories])
    counts = np.array([len(each.levels) for each in table.categories.values()], np.float64)
    step = max(1, _BLOCK_CELLS // len(columns))
    for start in range(0, len(table.values), step):
        codes = table.values[start : start + step, columns]
        stray = (codes < 0) | (codes >= counts) | (np.floor(codes) < codes)
        if stray.any():
            row, column = np.argwhere(stray)[0]
            raise InvalidInput(
                f"Row {start + row + 1} of {table.variables[columns[column]]!r} holds "
                f"{codes[row, column]:g}, which is not an index into its "
                f"{counted(int(counts[column]), 'level')}.",
                "INVALID_CATEGORY",
            )


def _number_series(table: Table) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """Number the series from 0 with none unused, and name them."""
    if table.series is None:
        series = series_from_restarts(table.times, len(table.values))
        return series, tuple(str(index + 1) for index in range(series[-1] + 1))
    used, inverse = np.unique(table.series, return_inverse=True)
    labels = table.series_labels
    if used[0] < 0 or (labels and used[-1] >= len(labels)):
        raise InvalidInput(
            f"Series {used[0] if used[0] < 0 else used[-1]} is out of range. Number the series "
            "from 0, with a label for each or for none.",
            "INVALID_SERIES",
        )
    return inverse.astype(np.int32), tuple(labels[i] if labels else str(i) for i in used)


def series_from_restarts(times: NDArray[np.float64] | None, row_count: int) -> NDArray[np.int32]:
    """Start a series wherever time falls back, if every such block opens with the same two times.

    Any other disorder is taken for shuffled rows, so that a mistyped time is reported as a repeat
    instead of splitting its series.
    """
    series = np.zeros(row_count, np.int32)
    if times is not None:
        starts = np.flatnonzero(np.diff(times) < 0) + 1
        if starts.size and starts[-1] + 1 < row_count:
            opens_alike = (times[starts] == times[0]) & (times[starts + 1] == times[1])
            series[starts] = opens_alike.all()
    return np.cumsum(series, dtype=np.int32)

"""Turn each variable into a few levels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Categories
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem

Codes = NDArray[np.int8]

MISSING = -1
_MOST_CATEGORIES = 64
# Unless the caller names a number of levels, numbers with no more values than this keep them all.
_FEW_VALUES = 5
_ROWS_FOR_THREE_LEVELS = 30


@dataclass(frozen=True)
class Scale:
    """How one variable's values map to levels.

    Attributes:
        cuts: Ascending. A value's level is the number of cuts below it.
        values: Each level's value, where every value is a level of its own; else None.
        labels: Each level's name, for a categorical variable that keeps its levels; else None.
        ordered: Whether the order of the levels means anything.
    """

    cuts: Floats
    values: Floats | None = None
    labels: tuple[str, ...] | None = None
    ordered: bool = True

    @property
    def count(self) -> int:
        return len(self.cuts) + 1

    def encode(self, values: Floats) -> Codes:
        levels = np.searchsorted(self.cuts, values)
        return np.where(np.isnan(values), MISSING, levels).astype(np.int8)


@dataclass(frozen=True)
class Levels:
    """A problem's values as levels.

    Attributes:
        codes: Shape (rows, variables): from 0, or `MISSING`.
        scales: One for each variable.
        level_count: How many levels numbers were cut into. Ties can leave a variable with fewer.
    """

    codes: Codes
    scales: tuple[Scale, ...]
    level_count: int

    @property
    def counts(self) -> Indices:
        return np.array([scale.count for scale in self.scales])

    @property
    def ordered(self) -> Flags:
        return np.array([scale.ordered for scale in self.scales])

    @property
    def is_cut(self) -> Flags:
        """The variables whose levels are ranges of values."""
        return np.array([scale.values is None for scale in self.scales])


def discretise(problem: Problem, level_count: int | None = None) -> tuple[Problem, Levels]:
    """Cut numbers into equally common levels. Categories and few-valued numbers keep their own.

    The problem comes back without the variables that look like identifiers.
    """
    problem = problem.setting_aside(
        _is_identifier(problem),
        "IDENTIFIER_VARIABLE",
        "with so many categories, they look like identifiers",
    )
    most_kept = level_count or _FEW_VALUES
    level_count = level_count or (3 if len(problem.values) >= _ROWS_FOR_THREE_LEVELS else 2)
    scales = tuple(
        _scale_of(column, problem.categories.get(name), level_count, most_kept)
        for name, column in zip(problem.names, problem.values.T, strict=True)
    )
    codes = [scale.encode(column) for scale, column in zip(scales, problem.values.T, strict=True)]
    return problem, Levels(np.column_stack(codes), scales, level_count)


def cut_by_rank(values: Floats, level_count: int) -> Scale:
    """Levels as near to equally common as they can be without splitting equal values."""
    distinct, counts = _distinct(values)
    if len(distinct) <= level_count:
        return Scale(_between(distinct))
    # In whole numbers, so that rounding cannot decide between two equally good cuts.
    below = np.cumsum(counts)[:-1] * level_count
    wanted = np.arange(1, level_count)[:, None] * counts.sum()
    return Scale(_between(distinct)[np.unique(np.abs(below - wanted).argmin(axis=1))])


def _scale_of(
    values: Floats, categories: Categories | None, level_count: int, most_kept: int
) -> Scale:
    distinct, _ = _distinct(values)
    if len(distinct) > (_MOST_CATEGORIES if categories else most_kept):
        return cut_by_rank(values, level_count)
    if categories is None:
        return Scale(_between(distinct), distinct)
    labels = tuple(categories.levels[int(index)] for index in distinct)
    return Scale(_between(distinct), distinct, labels, categories.ordered or len(labels) <= 2)


def _is_identifier(problem: Problem) -> Flags:
    flags = np.zeros(len(problem.names), bool)
    for variable, name in enumerate(problem.names):
        if (categories := problem.categories.get(name)) and not categories.ordered:
            distinct, counts = _distinct(problem.values[:, variable])
            flags[variable] = len(distinct) > np.clip(counts.sum() / 2, 2, _MOST_CATEGORIES)
    return flags


def _distinct(values: Floats) -> tuple[Floats, Indices]:
    return np.unique(values[~np.isnan(values)], return_counts=True)


def _between(ascending: Floats) -> Floats:
    """Midpoints; or the lower value, where two are so close that the midpoint is the upper."""
    middle = ascending[:-1] / 2 + ascending[1:] / 2
    return np.where(middle < ascending[1:], middle, ascending[:-1])

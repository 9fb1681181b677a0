"""Bring variables to a common scale, so that their units and offsets cannot matter."""

import numpy as np

from causalwire.notes import Note, listing
from causalwire_server.engines.problem import Flags, Floats, Problem

_MOST_NUMERIC_LEVELS = 4
_FIRST_ROWS = 20


def is_constant(values: Floats) -> Flags:
    """Which columns have no value at all, or vary by no more than rounding does."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    rounding = np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high))
    varies: Flags = high / 2 - low / 2 > rounding
    return ~varies


def standardised(values: Floats) -> Floats:
    """Each column with mean 0 and variance 1. NaN stays NaN."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    # Into [-1, 1] first: squares overflow or vanish long before the values do.
    result: Floats = values - (low / 2 + high / 2)
    result /= np.where(high > low, high / 2 - low / 2, 1)
    missing = np.isnan(result)
    counts = np.maximum(len(values) - missing.sum(axis=0), 1) if missing.any() else len(values)
    result[missing] = 0
    result -= result.sum(axis=0) / counts
    result[missing] = 0
    deviations = np.sqrt(sum_of_squares(result) / counts)
    result /= np.where(deviations > 0, deviations, 1)
    result[missing] = np.nan
    return result


def sum_of_squares(columns: Floats) -> Floats:
    result: Floats = np.einsum("tv,tv->v", columns, columns)
    return result


def is_categorical(problem: Problem) -> bool:
    """Whether most variables are categories, or whole numbers with a handful of values."""
    # The first rows rule out nearly all measurements, at next to no cost.
    whole = np.flatnonzero(~(problem.values[:_FIRST_ROWS] % 1 > 0).any(axis=0))
    count = 0
    for variable in whole if 2 * len(whole) > len(problem.names) else ():
        levels = np.unique(problem.values[:, variable])
        levels = levels[~np.isnan(levels)]
        few = len(levels) <= _MOST_NUMERIC_LEVELS and not (levels % 1).any()
        count += few or problem.names[variable] in problem.categories
    return 2 * count > len(problem.names)


def numbers_only(problem: Problem) -> Problem:
    """Read two-level and ordered categories as numbers, and set the other categories aside."""
    if not problem.categories:
        return problem
    unordered = {
        name
        for name, categories in problem.categories.items()
        if len(categories.levels) > 2 and not categories.ordered
    }
    problem = problem.setting_aside(
        np.array([name in unordered for name in problem.names]),
        "CATEGORIES_SET_ASIDE",
        "this model needs numbers, and these are categories with no order",
    )
    if ranked := [name for name in problem.names if name in problem.categories]:
        text = f"The levels of {listing(ranked)} were read as the numbers 0, 1, ..."
        problem = problem.noting(Note("CATEGORIES_AS_NUMBERS", text))
    return problem

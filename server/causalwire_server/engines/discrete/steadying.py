"""Remove from numbers, before they are cut, what would make unrelated ones agree.

A few levels of a variable's own past say little of where a trend or a slow drift has taken it.
Any other slow variable then supplies the rest, and looks like a cause.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from causalwire.notes import Note
from causalwire_server.engines.discrete.levels import Codes, Levels, cut_by_rank, discretise
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.scaling import standardised, sum_of_squares
from causalwire_server.engines.screening import Screening, screen
from causalwire_server.engines.trends import detrended

# A variable is slow if its past explains more than this many times the variance that it leaves.
_SLOW_MEMORY = 1.0
# Noise hides that, but not a mean autocorrelation of this much over these steps.
_LASTING_CORRELATION, _LASTING_STEPS = 0.2, range(2, 7)
# The chance, over all variables, of finding a difference between series that is not there.
_DIFFERENCE_LEVEL = 0.01
# If more than this share of the variables have offsets, all lose theirs.
_WIDESPREAD = 0.2
_MOST_SKEW = 1.0
# Standardised values are rounded to this, so that arithmetic on them splits no ties.
_DECIMALS = 9


@dataclass(frozen=True)
class Steadied:
    """Each variable's levels in its two roles, of shape (rows, variables), and its given levels."""

    as_cause: Codes
    as_effect: Codes
    levels: Levels


def steady(
    problem: Problem, timeline: Timeline, level_count: int | None
) -> tuple[Problem, Steadied]:
    """Discretise, net of offsets, trends, unequal noise and slow drift, with a note on each."""
    problem, levels = discretise(problem, level_count)
    numbers = np.flatnonzero(levels.is_cut)
    if not numbers.size:
        return problem, Steadied(levels.codes, levels.codes, levels)

    values = _unskewed(standardised(problem.values[:, numbers]))
    observed = ~np.isnan(values)
    screening = screen(carried_forward(values, timeline), observed, timeline)
    if screening.deterministic.any():
        problem = problem.setting_aside(
            np.isin(np.arange(len(problem.names)), numbers[screening.deterministic]),
            "DETERMINISTIC_VARIABLE",
            "an offset, a trend or its own past predicts each exactly, leaving nothing to explain",
        )
        return steady(problem, timeline, level_count)

    innovations = np.where(screening.innovations == 0, np.nan, screening.innovations)
    drifting = _remove_trends(values, timeline, screening)
    uneven = _equalise_noise(values, innovations, timeline)
    slow = (screening.memory > _SLOW_MEMORY) | _has_lasting_correlation(values, timeline)

    as_cause = levels.codes.copy()
    _recut(as_cause, numbers, values, drifting | uneven, levels)
    as_effect = as_cause.copy()
    _recut(as_effect, numbers, innovations, slow, levels)

    remarks = [
        (np.ones_like(slow), "DISCRETISED", f"Cut {{}} by rank into {levels.level_count} levels."),
        (drifting, "TRENDS_REMOVED", "Removed trends or each series' offset from {} first."),
        (uneven, "NOISE_EQUALISED", "Scaled each series of {} to the same noise first."),
        (
            slow,
            "SLOW_VARIABLES",
            "As targets, {} were cut by their departure from what their own past predicts, since "
            "they change too slowly for a few levels to follow.",
        ),
    ]
    notes = [
        Note(code, text.format(problem.listing(numbers[which])))
        for which, code, text in remarks
        if which.any()
    ]
    return problem.noting(*notes), Steadied(as_cause, as_effect, levels)


def _recut(codes: Codes, numbers: Indices, values: Floats, which: Flags, levels: Levels) -> None:
    for variable, column in zip(numbers[which], values.T[which].round(_DECIMALS), strict=True):
        codes[:, variable] = cut_by_rank(column, levels.scales[variable].count).encode(column)


def _unskewed(values: Floats) -> Floats:
    """Ranks for skewed variables, where that evens out their noise. Both cut alike."""
    for variable in np.flatnonzero(np.abs(np.nanmean(values**3, axis=0)) > _MOST_SKEW):
        column = values[:, variable]
        known = ~np.isnan(column)
        ranks = np.searchsorted(np.sort(column[known]), column[known])
        ranked = (ranks - ranks.mean()) / ranks.std()
        if _noise_gradient(ranked, ranked) < _noise_gradient(column[known], ranked):
            column[known] = ranked
    return values


def _noise_gradient(values: Floats, heights: Floats) -> float:
    """How far the size of a step depends on the height at which it is taken."""
    steps = np.abs(np.diff(values))
    return float(abs((steps / steps.mean() - 1) @ (heights[1:] + heights[:-1])))


def _has_lasting_correlation(values: Floats, timeline: Timeline) -> Flags:
    rows, centred = timeline.rows(max(_LASTING_STEPS)), np.nan_to_num(standardised(values))
    earlier = sum(centred[rows - step] for step in _LASTING_STEPS) / len(_LASTING_STEPS)
    lasting: Flags = (centred[rows] * earlier).sum(axis=0) > _LASTING_CORRELATION * len(rows)
    return lasting


def _remove_trends(values: Floats, timeline: Timeline, screening: Screening) -> Flags:
    """In place. Returns the variables that had any."""
    persistence = np.sqrt(1 - 1 / (1 + screening.memory.clip(0, 1e6)))
    offset = _differs_by_series(values, timeline, (1 + persistence) / (1 - persistence))
    # Whatever moves some variables is likely to move the others, if less plainly.
    offset |= offset.mean() > _WIDESPREAD
    changed: Flags = screening.trending.any() | (offset & (screening.own_degree >= 0))
    if changed.any():
        observed = ~np.isnan(values[:, changed])
        degrees = screening.own_degree, screening.shared_degree
        rest, _ = detrended(np.nan_to_num(values[:, changed]), observed, timeline, degrees)
        values[:, changed] = np.where(observed, rest, np.nan)
    return changed


def _equalise_noise(values: Floats, innovations: Floats, timeline: Timeline) -> Flags:
    """In place, by Levene's test. Otherwise all variables take their extreme levels together."""
    sizes = np.abs(innovations)
    uneven = _differs_by_series(sizes, timeline, np.ones(sizes.shape[1]))
    noise = _series_means(sizes[:, uneven], timeline)
    noise[noise < EXACT] = 1
    means = _series_means(values[:, uneven], timeline)
    values[:, uneven] = (values[:, uneven] - means) / noise
    innovations[:, uneven] /= noise
    return uneven


def _differs_by_series(values: Floats, timeline: Timeline, inflation: Floats) -> Flags:
    """Analysis of variance, where persistence inflates the variance of a mean by `inflation`."""
    observed = ~np.isnan(values)
    between_freedom = len(starts_of(timeline.series)) - 1
    within_freedom = observed.sum(axis=0) - between_freedom - 1
    if not between_freedom:
        return np.zeros(values.shape[1], bool)
    means = _series_means(values, timeline) * observed
    overall = means.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    between = sum_of_squares((means - overall) * observed) / between_freedom
    within = np.maximum(sum_of_squares(np.nan_to_num(values - means)), EXACT)
    statistic = between * within_freedom / within / inflation
    p_values = fdtrc(between_freedom, within_freedom, statistic)
    return np.asarray(p_values < _DIFFERENCE_LEVEL / len(p_values))


def _series_means(values: Floats, timeline: Timeline) -> Floats:
    """For each row, the mean of its series' observed values."""
    starts = starts_of(timeline.series)
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
    means = np.add.reduceat(np.nan_to_num(values), starts) / np.maximum(counts, 1)
    return means.repeat(np.diff(starts, append=len(values)), axis=0)

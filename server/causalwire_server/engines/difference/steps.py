"""Give two conditions the same step, since every coefficient depends on its length."""

from dataclasses import replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire_server.engines.lagging import Timeline, in_even_steps, in_sequence, walk
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem

Course = tuple[Problem, Timeline]

_LONGEST_MULTIPLE = 5
# A hop counts as one step if it is less than this many steps off.
_TOLERANCE = 0.25
# An uneven grid that both share is taken as it is, unless even steps keep this share of its hops.
_ENOUGH_KEPT = 0.75
_TIME_DIGITS = 6


def in_common_steps(first: Problem, second: Problem) -> tuple[list[Course], list[Note]]:
    """Each condition with its timeline, and the notes that concern both."""
    if first.times is None or second.times is None:
        which = "Neither condition has a" if first.times is second.times else "One condition has no"
        text = f"{which} time axis, so rows were taken as steps of the same length in both."
        return [in_even_steps(first), in_even_steps(second)], [Note("STEPS_ASSUMED", text)]
    courses = [in_sequence(first), in_sequence(second)]
    intervals = [_intervals(timeline) for _, timeline in courses]
    if not all(each.size for each in intervals):
        return courses, []

    even = _in_best_step(courses, intervals)
    kept = 0 if even is None else sum(int(timeline.follows.sum()) for _, timeline in even)
    if kept < _ENOUGH_KEPT * sum(map(len, intervals)) and (on_grid := _on_shared_grid(courses)):
        text = (
            "The sampling is uneven but the same in both conditions, so each interval counts as "
            "one step, and weights are averages over intervals of different lengths."
        )
        return on_grid, [Note("UNEVEN_SAMPLING", text)]
    sampled = "every {:.4g} and every {:.4g}".format(*map(np.median, intervals))
    if even is None:
        raise InvalidInput(
            f"The conditions are sampled about {sampled}, and have no step in common. Effects "
            "over different intervals cannot be compared. Give both times in one unit, or keep "
            "the time points that both have.",
            "DIFFERENT_SAMPLING",
        )
    if kept == sum(map(len, intervals)):
        return even, []
    skipped = sum(
        len(a.values) - len(b.values) for (a, _), (b, _) in zip(courses, even, strict=True)
    )
    step = np.median(np.concatenate([_intervals(timeline) for _, timeline in even]))
    text = (
        f"The conditions are sampled about {sampled}. Both were compared over steps of "
        f"{step:.4g}, which skips {counted(skipped, 'sample')}; no lag crosses any other interval."
    )
    return even, [Note("COMMON_STEP", text)]


def time_points(elapsed: Floats) -> Indices:
    """Number the distinct times, whatever their rounding."""
    return np.unique((elapsed / (elapsed.max() or 1)).round(_TIME_DIGITS), return_inverse=True)[1]


def _intervals(timeline: Timeline) -> Floats:
    return np.diff(timeline.elapsed)[timeline.follows[1:]]


def _in_best_step(courses: list[Course], intervals: list[Floats]) -> list[Course] | None:
    """Thin both to the step that leaves the difference the least variance."""
    usual = np.concatenate([np.quantile(x, [0.1, 0.5, 0.9], method="lower") for x in intervals])
    best, least = None, np.inf
    for step in np.unique(np.outer(usual, np.arange(1, _LONGEST_MULTIPLE + 1))):
        # No more hops than this fit into the series, so most long steps need no walk.
        if sum(step * (1 - _TOLERANCE) / each.sum() for each in intervals) >= least:
            break
        thinned = [_thinned(timeline, step) for _, timeline in courses]
        hops = [_intervals(timeline) for _, timeline in thinned]
        if not all(each.size for each in hops):
            continue
        variance = sum(1 / len(each) for each in hops)
        # What the steps differ by must stay well inside the standard error of a difference.
        mismatch = abs(np.log(hops[0].mean() / hops[1].mean()))
        if variance < least and mismatch <= min(0.3 * np.sqrt(variance), 0.05):
            best, least = thinned, variance
    if best is None:
        return None
    return [
        (problem.on_rows(kept), timeline)
        for (problem, _), (kept, timeline) in zip(courses, best, strict=True)
    ]


def _thinned(timeline: Timeline, step: float) -> tuple[Flags, Timeline]:
    kept, follows = walk(timeline, step)
    elapsed = timeline.elapsed[kept]
    on_time = np.abs(np.diff(elapsed, prepend=0) / step - 1) < _TOLERANCE
    return kept, Timeline(follows[kept] & on_time, timeline.series[kept], elapsed)


def _on_shared_grid(courses: list[Course]) -> list[Course] | None:
    """Step from each time of a grid to the next, if both conditions cover that grid alike."""
    timelines = [timeline for _, timeline in courses]
    points = time_points(np.concatenate([each.elapsed for each in timelines]))
    result, shares = [], []
    for (problem, timeline), own in zip(
        courses, np.split(points, [len(timelines[0].series)]), strict=True
    ):
        follows = timeline.follows & (np.diff(own, prepend=0) == 1)
        result.append((problem, replace(timeline, follows=follows)))
        shares.append(np.bincount(own[follows], minlength=points.max() + 1) / max(follows.sum(), 1))
        if follows.sum() < _ENOUGH_KEPT * timeline.follows.sum():
            return None
    return result if np.minimum(*shares).sum() >= 0.9 else None

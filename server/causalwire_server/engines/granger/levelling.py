"""Bring the samples to the form that is regressed: no holes, no trends, and noise of one size."""

from dataclasses import dataclass, replace

import numpy as np

from causalwire.notes import Note, counted
from causalwire_server.engines.granger.shifts import cut_at, find_shifts
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats, Problem
from causalwire_server.engines.scaling import standardised
from causalwire_server.engines.screening import Screening, screen
from causalwire_server.engines.trends import detrended
from causalwire_server.engines.twins import find_twins, merge_twins

# Series are rescaled once their noise differs by this factor, each judged on this many values.
_UNEQUAL_NOISE = 2.0
_MIN_VALUES_PER_SERIES = 40
# Each round finds one shift per variable. Each shift costs rows, which bounds their number.
_SHIFT_ROUNDS, _ROWS_PER_SHIFT = 4, 15
# When looking eagerly. Data with one shift are likely to have more. Both were set by simulation.
_T_FOR_FIRST_SHIFT, _T_FOR_FURTHER_SHIFTS = 6.0, 4.5


@dataclass(frozen=True)
class Samples:
    """Standardised values with stand-ins for their holes, and what screening found in them."""

    problem: Problem
    timeline: Timeline
    filled: Floats
    observed: Flags
    screening: Screening


def screened(problem: Problem, timeline: Timeline) -> Samples:
    filled = carried_forward(standardised(problem.values), timeline)
    observed = ~np.isnan(problem.values)
    return Samples(problem, timeline, filled, observed, screen(filled, observed, timeline))


def noiseless(samples: Samples) -> Flags:
    """The variables predicted exactly, or to within the rounding that a large offset brings."""
    result, trending = samples.screening.deterministic.copy(), samples.screening.trending
    if trending.any():
        values = samples.problem.values[:, trending]
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        rounding = np.spacing(np.maximum(-low, high)) / (high / 2 - low / 2)
        noise = np.abs(samples.screening.innovations[:, trending]).max(axis=0)
        result[trending] |= (noise > 0) & (noise < 4 * rounding)
    return result


def levelled(samples: Samples, guarded: bool) -> Samples:
    """Merge twins and, if guarded, even out the series' noise and remove its levels and trends."""
    problem, timeline, degrees = samples.problem, samples.timeline, _degrees(samples)
    if twins := find_twins(samples.filled, samples.observed, problem.sources, timeline, degrees):
        samples = screened(merge_twins(problem, twins), timeline)
    if not guarded:
        return samples
    if samples.screening.own_degree >= 0:
        samples = cut_at_shifts(_with_equal_noise(samples))
    return _without_trends(samples)


def _degrees(samples: Samples) -> tuple[int, int]:
    return samples.screening.own_degree, samples.screening.shared_degree


def unequal_noise(samples: Samples) -> tuple[Floats, Note] | None:
    """Each row's divisor, where the series' noise differs enough to matter."""
    starts = starts_of(samples.timeline.series)
    if len(starts) == 1:
        return None
    # Absolute values, so that one outlier does not make a series look noisy.
    sizes = np.abs(samples.screening.innovations)
    known = sizes > 0
    sizes /= np.maximum(sizes.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 1e-300)
    counts = np.add.reduceat(known.sum(axis=1), starts)
    noise = np.add.reduceat(sizes.sum(axis=1), starts) / np.maximum(counts, 1)
    # A series that never moves has no noise to match.
    judged = (counts >= _MIN_VALUES_PER_SERIES) & (noise > 1e-6)
    if not judged.any() or (ratio := noise[judged].max() / noise[judged].min()) < _UNEQUAL_NOISE:
        return None
    factors = np.where(judged, noise, 1).repeat(np.diff(starts, append=len(sizes)))
    text = (
        f"The noise in some series is {ratio:.1f} times that in others, so each series was "
        "divided by one factor for all its variables."
    )
    return factors, Note("UNEQUAL_NOISE", text)


def _with_equal_noise(samples: Samples) -> Samples:
    """Divide each series by one factor for all variables, which leaves its coefficients alone."""
    if (unequal := unequal_noise(samples)) is None:
        return samples
    factors, note = unequal
    centred, _ = detrended(samples.filled, samples.observed, samples.timeline, (0, 0))
    values = np.where(samples.observed, centred / factors[:, None], np.nan)
    return screened(replace(samples.problem, values=values).noting(note), samples.timeline)


def cut_at_shifts(samples: Samples, eagerly: bool = False) -> Samples:
    """Take what follows a shift in level as a new series, which leaves the coefficients alone.

    `eagerly` is for analyses that a missed shift misleads, and that a needless cut costs little.
    """
    shifted, cut_count = np.zeros(samples.filled.shape[1], bool), 0
    for _ in range(_SHIFT_ROUNDS):
        # An unmodelled shift passes for a trend or a unit root.
        suspects = np.flatnonzero(
            samples.screening.trending | samples.screening.unit_root | eagerly
        )
        if not suspects.size:
            break
        bar = (_T_FOR_FURTHER_SHIFTS if cut_count else _T_FOR_FIRST_SHIFT) if eagerly else None
        values = _without_trends(samples).filled[:, suspects]
        columns, rows = find_shifts(values, samples.timeline, _degrees(samples), bar)
        if eagerly and any(_degrees(samples)):
            # A polynomial that was fitted to a shift hides it.
            hidden = find_shifts(samples.filled[:, suspects], samples.timeline, (0, 0), bar)
            others = ~np.isin(columns, hidden[0])
            columns, rows = (
                np.append(hidden[0], columns[others]),
                np.append(hidden[1], rows[others]),
            )
        cuts = np.unique(rows)
        if not 0 < len(cuts) <= len(values) // _ROWS_PER_SHIFT - cut_count:
            break
        cut = screened(samples.problem, cut_at(samples.timeline, cuts))
        # A variable that only switches, such as a treatment, would be left with nothing to test.
        if cut.screening.deterministic.any():
            break
        samples, cut_count, shifted[suspects[columns]] = cut, cut_count + len(cuts), True
    if not cut_count:
        return samples
    text = (
        f"The level of {samples.problem.listing(shifted)} shifts suddenly, so the data were cut at "
        f"{counted(cut_count, 'point')} and each part has its own offset."
    )
    return replace(samples, problem=samples.problem.noting(Note("LEVEL_SHIFTS", text)))


def _without_trends(samples: Samples) -> Samples:
    """Fill holes afresh once the trends are out: a value carried along a trend falls behind it."""
    timeline = samples.timeline
    if not any(_degrees(samples)) and len(starts_of(timeline.series)) == 1:
        return samples
    rest, sizes = detrended(samples.filled, samples.observed, timeline, _degrees(samples))
    rest[~samples.observed] = np.nan
    innovations = samples.screening.innovations / np.where(sizes > 0, sizes, 1)
    return replace(
        samples,
        filled=carried_forward(rest, timeline),
        screening=replace(samples.screening, innovations=innovations),
    )

"""What drives the variables from outside: offsets, trends, rhythms and a shared response.

Each is a hidden common cause, which bends the coefficients differently in each condition.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.fft import rfft, rfftfreq
from scipy.optimize import fminbound
from scipy.special import chdtrc, fdtrc

from causalwire.notes import Note
from causalwire_server.engines.autoregressions import Autoregressions
from causalwire_server.engines.context import Context
from causalwire_server.engines.difference.steps import time_points
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.lagging import Timeline, lagged, starts_of
from causalwire_server.engines.problem import Floats, Indices
from causalwire_server.engines.regression import Regression
from causalwire_server.engines.trends import Trends, detrended

# The chance of removing a term that is not there.
_RHYTHM_LEVEL, _TREND_LEVEL, _TIME_POINT_LEVEL = 0.003, 0.003, 0.002
# Set by simulation.
_INFLATION_PER_MEMORY, _HARMLESS_MEMORY, _INFLATION_OF_OWN_TERMS = 1.5, 0.1, 0.5
# Among hundreds of variables, the slightest excess would be significant.
_INFLATION_OF_TIME_POINTS, _INFLATION_UNCONFIRMED = 1.15, 0.4
# Rhythms are one if they differ by less than this many cycles over a series.
_SAME_RHYTHM = 0.3
# A joint model spends more rows, so it need only confirm at so many times that level.
_CONFIRMED = 2
_MOST_JOINT_VARIABLES, _ROWS_PER_VARIABLE_FOR_TWO_LAGS = 150, 20
_MOST_RHYTHMS = 3
# Slower waves are no different from wandering.
_FEWEST_CYCLES, _FEWEST_OWN_CYCLES = 0.7, 1.4
_MOST_TIME_POINTS = 100
# The terms must leave this share of the rows, and this many.
_SHARE_LEFT, _ROWS_LEFT = 0.3, 8
_OVERSAMPLING = 4


class _Misfit(NamedTuple):
    """Each variable's residual sum of squares, and its degrees of freedom."""

    squares: Floats
    freedom: Floats


@dataclass(frozen=True)
class Background:
    """Functions of time to regress out of one condition.

    Attributes:
        degrees: Those of each series' own polynomial and of the shared one.
        shared_periods: Rhythms with one phase in all series.
        own_periods: Rhythms with a phase and an amplitude for each series.
        by_time_point: Whether each time point has its own mean, which takes up any shared course.
    """

    degrees: tuple[int, int] = (-1, 0)
    shared_periods: tuple[float, ...] = ()
    own_periods: tuple[float, ...] = ()
    by_time_point: bool = False

    def on(self, timeline: Timeline, rows: Indices) -> Trends:
        """An orthonormal basis on some rows."""
        trends = Trends.polynomial(timeline, rows, *self.degrees)
        if self == Background(self.degrees):
            return trends
        starts, time = trends.starts, timeline.elapsed[rows]
        lengths = np.diff(starts, append=len(rows))
        own, shared = trends.own, [trends.shared, _waves(time, self.shared_periods)]
        for wave in _waves(time, self.own_periods).T:
            term = Trends(starts, own, own[:, :0]).remove(wave[:, None].copy())
            norms = np.sqrt(np.add.reduceat(term**2, starts)).repeat(lengths, axis=0)
            own = np.hstack([own, term / np.where(norms > 1e-6, norms, np.inf)])
        if self.by_time_point:
            points = time_points(time)
            shared.append(np.eye(points.max() + 1)[points])
        rest = Trends(starts, own, own[:, :0]).remove(np.hstack(shared))
        axes, sizes, _ = np.linalg.svd(rest, full_matrices=False)
        return Trends(starts, own, axes[:, sizes > 1e-6])

    @property
    def own_terms(self) -> int:
        return self.degrees[0] + 1 + 2 * len(self.own_periods)

    def notes(self) -> list[Note]:
        periods = ", ".join(f"{each:.3g}" for each in self.shared_periods + self.own_periods)
        parts = {
            f"a trend of degree {max(self.degrees)}": max(self.degrees) > 0,
            f"rhythms of period {periods}": bool(periods),
            "the course that all series share": self.by_time_point,
        }
        found = "; ".join(part for part, present in parts.items() if present)
        text = f"Regressed out, as it could pass for a change: {found}."
        return [Note("BACKGROUND_REMOVED", text)] * bool(found)


def _waves(time: Floats, periods: tuple[float, ...]) -> Floats:
    phases = 2 * np.pi * time[:, None] / np.array(periods)
    return np.hstack([np.sin(phases), np.cos(phases)])


class _Judge:
    """Weighs one background against another, in autoregressions of the samples."""

    def __init__(self, samples: Samples, context: Context) -> None:
        self._samples, self._context = samples, context
        self.models = Autoregressions(samples.filled, samples.observed, samples.timeline)

    def alone(self, background: Background) -> _Misfit:
        """Each variable on its own past."""
        self._context.check()
        fits = self.models.beside(background.on(self._samples.timeline, self.models.rows))
        return _Misfit(np.maximum(fits.left, EXACT), fits.degrees_of_freedom)

    def _jointly(self, background: Background, lags: int) -> _Misfit:
        """Each variable on the past of all."""
        values, timeline = self._samples.filled, self._samples.timeline
        rows = timeline.rows(lags)
        trends = background.on(timeline, rows)
        design = trends.remove(lagged(values, rows, [np.arange(values.shape[1])] * lags))
        fit = Regression(design, trends, self._context).fit(values[rows])
        return _Misfit(np.maximum(fit.residual_squares, EXACT), np.array(fit.degrees_of_freedom))

    def prefers(self, rich: Background, plain: Background, level: float) -> bool:
        if not (left := _rows_left(rich, self._samples.timeline, self.models.rows)):
            return False
        # A persistent variable wanders in ways that pass for trends and slow waves.
        memory = memory_beside(rich, self.models, self._samples.timeline)
        inflation = 1 + (_INFLATION_PER_MEMORY * (memory - _HARMLESS_MEMORY)).clip(0, 3)
        if rich.own_terms > plain.own_terms:
            inflation = inflation + _INFLATION_OF_OWN_TERMS
        elif rich.by_time_point:
            inflation = np.full_like(inflation, _INFLATION_OF_TIME_POINTS)
        alone = self.alone(plain), self.alone(rich)
        # The network's own loops make waves too, which only a joint model tells from outside ones.
        width = self._samples.filled.shape[1]
        if width > min(left / 2, _MOST_JOINT_VARIABLES):
            return _p_value(*alone, inflation + _INFLATION_UNCONFIRMED) < level
        if _p_value(*alone, inflation) >= level:
            return False
        lags = 1 + (left >= _ROWS_PER_VARIABLE_FOR_TWO_LAGS * width)
        misfits = self._jointly(plain, lags), self._jointly(rich, lags)
        return _p_value(*misfits, inflation) < _CONFIRMED * level


def memory_beside(background: Background, models: Autoregressions, timeline: Timeline) -> Floats:
    """The variance that each variable's past explains, over the variance that it leaves."""
    fits = models.beside(background.on(timeline, models.rows))
    return fits.total / np.maximum(fits.left, EXACT) - 1


def _rows_left(background: Background, timeline: Timeline, rows: Indices) -> int:
    """Zero if the rows cannot afford the background."""
    left = len(rows) - background.on(timeline, rows).rank
    return left if left >= max(_SHARE_LEFT * len(rows), _ROWS_LEFT) else 0


def _shares_times(timeline: Timeline, rows: Indices) -> bool:
    point_count = time_points(timeline.elapsed[rows]).max() + 1
    return bool(point_count <= min(_MOST_TIME_POINTS, 0.6 * len(rows)))


def matched(own: Background, other: Background, timeline: Timeline) -> Background:
    """Add the other condition's terms, as far as the rows allow.

    What shows in one condition is often faintly there in the other. And removing a term biases
    the coefficients a little, which cancels if it is removed from both.
    """
    rows, span = timeline.rows(1), timeline.elapsed.max()

    def is_near(period: float, periods: tuple[float, ...]) -> bool:
        return any(abs(span / period - span / each) < _SAME_RHYTHM for each in periods)

    def joined(ours: tuple[float, ...], theirs: tuple[float, ...]) -> tuple[float, ...]:
        return (*ours, *(each for each in theirs if each < 2 * span and not is_near(each, ours)))

    promoted = tuple(each for each in own.shared_periods if is_near(each, other.own_periods))
    own_periods = joined(own.own_periods + promoted, other.own_periods)
    shared_periods = joined(own.shared_periods, other.shared_periods)
    own_degree = max(own.degrees[0], other.degrees[0]) if own.degrees[0] >= 0 else -1
    both = Background(
        (own_degree, max(own.degrees[1], other.degrees[1])),
        tuple(each for each in shared_periods if not is_near(each, own_periods)),
        own_periods,
        own.by_time_point or (other.by_time_point and _shares_times(timeline, rows)),
    )
    return both if _rows_left(both, timeline, rows) else own


def find_background(samples: Samples, context: Context) -> Background:
    """Add to the series' offsets whatever the variables' past cannot explain."""
    timeline, screening, judge = samples.timeline, samples.screening, _Judge(samples, context)
    rows, series_count = judge.models.rows, judge.models.series_count
    background = Background((min(screening.own_degree, 0), 0))
    rich = Background((background.degrees[0], screening.shared_degree))
    if judge.prefers(rich, background, _TREND_LEVEL):
        background = rich
    length = len(rows) / series_count
    if length >= _ROWS_LEFT:
        background = _with_rhythms(background, False, samples, judge)

    # Where series share their times, a mean for each takes up a course of any shape. Unlike a curve
    # that was picked to fit, it biases nothing.
    rich = Background((background.degrees[0], 0), by_time_point=True)
    if _shares_times(timeline, rows) and _rows_left(rich, timeline, rows):
        plain = Background(rich.degrees)
        if background != plain or judge.prefers(rich, plain, _TIME_POINT_LEVEL):
            background = rich

    if series_count > 1 and judge.models.has_offsets:
        for degree in range(1, screening.own_degree + 1):
            rich = replace(background, degrees=(degree, background.degrees[1]))
            if judge.prefers(rich, background, _TREND_LEVEL):
                background = rich
        if length >= _ROWS_LEFT:
            background = _with_rhythms(background, True, samples, judge)
    return background


def _with_rhythms(background: Background, own: bool, samples: Samples, judge: _Judge) -> Background:
    span = samples.timeline.elapsed.max()
    # A series holds about as many distinct frequencies as points.
    level = _RHYTHM_LEVEL * judge.models.series_count / len(judge.models.rows)
    for _ in range(_MOST_RHYTHMS):
        rich = _with_rhythm(background, own, _strongest_frequency(samples, background), span, judge)
        if not judge.prefers(rich, background, level):
            break
        background = rich
    return background


def _with_rhythm(
    plain: Background, own: bool, peak: float, span: float, judge: _Judge
) -> Background:
    """Add the rhythm that fits best near a frequency."""

    def at(frequency: float) -> Background:
        if own:
            return replace(plain, own_periods=(*plain.own_periods, 1 / frequency))
        return replace(plain, shared_periods=(*plain.shared_periods, 1 / frequency))

    def misfit(cycles: float) -> float:
        return float(np.log(judge.alone(at(cycles / span)).squares).sum())

    slowest = max(peak * span - 0.5, _FEWEST_OWN_CYCLES if own else _FEWEST_CYCLES)
    return at(float(fminbound(misfit, slowest, slowest + 1, xtol=2e-3)) / span)


def _p_value(plain: _Misfit, rich: _Misfit, inflation: Floats) -> float:
    """Whether the added terms help all variables a little, or one of them much."""
    added = (plain.freedom - rich.freedom).max()
    if added <= 0:
        return 1
    gain = np.maximum(plain.squares - rich.squares, 0) / added / inflation
    each = fdtrc(added, rich.freedom, gain * rich.freedom / rich.squares)
    together = chdtrc(2 * len(each), -2 * np.log(np.maximum(each, 1e-300)).sum())
    return float(min(together, each.min() * len(each)))


def _strongest_frequency(samples: Samples, background: Background) -> float:
    """The peak of the pooled periodogram of what is left, against a first-order memory."""
    timeline = samples.timeline
    rest, _ = detrended(samples.filled, samples.observed, timeline, (0, 0))
    background.on(timeline, np.arange(len(rest))).remove(rest)
    rest /= np.maximum(rest.std(axis=0), EXACT)
    step = np.median(np.diff(timeline.elapsed)[timeline.follows[1:]])
    places = (timeline.elapsed / step).round().astype(np.intp)
    # A few distant samples must not stretch the grid without bound.
    length = min(int(places.max()) + 1, _OVERSAMPLING * len(rest))
    frequencies = rfftfreq(_OVERSAMPLING * length)
    power = np.zeros(len(frequencies))
    for rows in np.split(np.arange(len(rest)), starts_of(timeline.series)[1:]):
        grid, near = np.zeros((length, rest.shape[1])), rows[places[rows] < length]
        grid[places[near]] = rest[near]
        power += (np.abs(rfft(grid, _OVERSAMPLING * length, axis=0)) ** 2).sum(axis=1)
    memory = np.clip((rest[1:] * rest[:-1]).mean(), 0, 0.8)
    power *= 1 + memory**2 - 2 * memory * np.cos(2 * np.pi * frequencies)
    power[:_OVERSAMPLING] = 0
    return float(max(frequencies[power.argmax()] / step, 1 / timeline.elapsed.max()))

"""What drives the variables from outside: offsets, trends, rhythms and a shared response.

Each is a hidden common cause. Left in, it bends the coefficients, and differently in each condition.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import rfft, rfftfreq
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, fdtrc

from causalwire.notes import Note
from causalwire_server.engines.autoregressions import Autoregressions, Fits
from causalwire_server.engines.context import Context
from causalwire_server.engines.difference.steps import time_points
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Floats, Indices
from causalwire_server.engines.regression import EXACT
from causalwire_server.engines.trends import Trends, detrended

# The chance of removing a term that is not there.
_LEVEL = 0.002
_MOST_RHYTHMS = 3
_MOST_TIME_POINTS = 100
# The terms must leave this share of the rows, and this many.
_SHARE_LEFT, _ROWS_LEFT = 0.3, 8
_OVERSAMPLING = 4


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


def find_background(samples: Samples, context: Context) -> Background:
    """Add to the screened trends whatever improves the variables' own autoregressions."""
    timeline, screening = samples.timeline, samples.screening
    models = Autoregressions(samples.filled, samples.observed, timeline)

    def fit(background: Background) -> Fits:
        context.check()
        return models.beside(background.on(timeline, models.rows))

    def improves(plain: Background, rich: Background, tries: float = 1) -> bool:
        fits = fit(rich)
        left = len(models.rows) - fits.rank
        affordable = left >= max(_SHARE_LEFT * len(models.rows), _ROWS_LEFT)
        return affordable and _p_value(fit(plain), fits) * tries < _LEVEL

    def with_rhythm(plain: Background, own: bool, frequency: float) -> Background:
        if own:
            return replace(plain, own_periods=(*plain.own_periods, 1 / frequency))
        return replace(plain, shared_periods=(*plain.shared_periods, 1 / frequency))

    def best_rhythm(plain: Background, own: bool, peak: float) -> Background:
        def misfit(frequency: float) -> float:
            left = fit(with_rhythm(plain, own, frequency)).left
            return float(np.log(np.maximum(left, EXACT)).sum())

        bounds = max(peak - 0.5 / span, 0.7 / span), peak + 0.5 / span
        options = {"xatol": 2e-3 / span}
        found = minimize_scalar(misfit, bounds=bounds, method="bounded", options=options)
        return with_rhythm(plain, own, found.x)

    background = Background((screening.own_degree, screening.shared_degree))
    span, length = timeline.elapsed.max(), len(models.rows) / models.series_count
    has_replicates = models.series_count > 1 and models.has_offsets
    for _ in range(_MOST_RHYTHMS if length >= _ROWS_LEFT else 0):
        peak = _strongest_frequency(samples, background)
        plain = background
        for own in [False, True][: 1 + has_replicates]:
            if improves(background, rich := best_rhythm(plain, own, peak), length):
                background = rich
        if background == plain:
            break
    point_count = time_points(timeline.elapsed[models.rows]).max() + 1
    shares_times = point_count <= min(_MOST_TIME_POINTS, 0.6 * len(models.rows))
    if shares_times and improves(background, rich := replace(background, by_time_point=True)):
        return rich
    return background


def _p_value(plain: Fits, rich: Fits) -> float:
    """Whether the added terms help all variables a little, or one of them much."""
    added = rich.rank - plain.rank
    if added <= 0:
        return 1
    gain = np.maximum(plain.left - rich.left, 0) / added
    each = fdtrc(
        added,
        rich.degrees_of_freedom,
        gain * rich.degrees_of_freedom / np.maximum(rich.left, EXACT),
    )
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

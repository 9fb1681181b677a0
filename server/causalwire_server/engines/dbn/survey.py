"""What the experiment did to all variables, judged by the evidence of one-variable models.

Each variable is regressed on its previous value and on a few terms for each series, which have a
normal prior. A variable may also do without the terms, so they need only matter for some.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from causalwire.errors import InvalidInput
from causalwire.options import DBN
from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats, Problem
from causalwire_server.engines.scaling import standardised
from causalwire_server.engines.trends import Trends, without

_POWERS = (0.5, 0.0)
# Added before a power is taken, as a share of the mean, so that zeros stay in reach.
_SHIFT = 0.02
# The prior variances of a term's coefficient, over the noise's. At 0 a variable has no such term.
_TERM_VARIANCES = np.array([1e-9, 0.3, 3, 30])
_TREND_DEGREE, _ROWS_PER_TREND_TERM, _LEFT_BY_DOMINANT_TREND = 5, 8, 0.15
_LEAST_STEPS_BY_DEGREE = {-1: 0, 0: 4, 1: 6}
_MOST_WINDOWS = 24
_MOST_SURVEYED_CELLS = 100_000
# A richer description must win by this many nats, and by this many for each value surveyed.
_MARGIN, _MARGIN_PER_VALUE = 8.0, 0.004


@dataclass(frozen=True)
class Survey:
    """The findings.

    Attributes:
        power: The transform of the non-negative variables; 1 for none.
        stimulus: How long it lasts from the start of each series; 0 for none.
        own_degree: Each series has a polynomial of its own: 0 is an offset, and -1 none.
        shared_degree: All series share a polynomial of this degree.
    """

    power: float
    stimulus: float
    own_degree: int
    shared_degree: int


def _margin(value_count: int) -> float:
    return _MARGIN + _MARGIN_PER_VALUE * value_count


def can_transform(values: Floats) -> Flags:
    result: Flags = np.fmin.reduce(values) >= 0
    return result


def transformed(values: Floats, power: float) -> Floats:
    """The non-negative columns to a power (Box-Cox), and then all standardised."""
    if power != 1 and (chosen := can_transform(values)).any():
        values, shifted = values.copy(), _shifted(values[:, chosen])
        values[:, chosen] = shifted**power if power else np.log(shifted)
    return standardised(values)


def _shifted(values: Floats) -> Floats:
    scaled = values / np.fmax.reduce(values)
    result: Floats = scaled / np.nanmean(scaled, axis=0) + _SHIFT
    return result


def evenly_spaced(count: int, row_count: int) -> slice:
    """Enough of the variables to judge what holds for all."""
    return slice(None, None, max(1, count // max(30, _MOST_SURVEYED_CELLS // row_count)))


def survey(problem: Problem, timeline: Timeline, settings: DBN) -> Survey:
    if settings.power not in (None, 1) and not can_transform(problem.values).any():
        raise InvalidInput(
            f"power={settings.power:g} needs values of 0 or more, and every variable has a "
            "negative one. If the data are logarithms already, leave power out.",
            "INVALID_OPTION",
        )
    steps = timeline.elapsed[timeline.follows]
    if settings.stimulus and np.ptp(during(settings.stimulus, steps)) == 0:
        raise InvalidInput(
            f"A stimulus of {settings.stimulus:g} covers every step or none. Give it in the data's "
            f"unit of time, from {steps.min():g} to below {steps.max():g}.",
            "INVALID_OPTION",
        )
    values = problem.values[:, evenly_spaced(len(problem.names), len(problem.values))]
    power = 1.0 if settings.power is None else settings.power
    terms = _choose_terms(_OneVariableModels(transformed(values, power), timeline), settings)
    if settings.power is None and (power := _choose_power(values, timeline, terms)) != 1:
        terms = _choose_terms(_OneVariableModels(transformed(values, power), timeline), settings)
    shared_degree = _dominant_trend(transformed(values, power), timeline, terms.own_degree)
    return Survey(power, *terms, shared_degree)


def _dominant_trend(values: Floats, timeline: Timeline, own_degree: int) -> int:
    """The degree of a polynomial to remove, if many variables are little else; otherwise 0.

    A weaker trend competes with the parents. One this strong would lose to any source that has it
    too, which does with one coefficient what takes the polynomial several.
    """
    rows = np.arange(len(values))
    degree = _TREND_DEGREE * (len(rows) >= _ROWS_PER_TREND_TERM * _TREND_DEGREE)
    before, after = (
        np.nansum(without(Trends.polynomial(timeline, rows, own_degree, d), values) ** 2, axis=0)
        for d in (0, degree)
    )
    dominated = np.count_nonzero(after < _LEFT_BY_DOMINANT_TREND * before)
    return degree if dominated >= max(2, len(before) / 5) else 0


class _Terms(NamedTuple):
    stimulus: float
    own_degree: int


class _OneVariableModels:
    def __init__(self, values: Floats, timeline: Timeline) -> None:
        rows = timeline.rows(1)
        self.elapsed = timeline.elapsed[rows]
        self.starts = starts_of(timeline.series[rows])
        self.usable = ~np.isnan(values[rows] + values[rows - 1])
        # The response comes last. The time lets a trend that all series share pass for no stimulus.
        time = self.elapsed[:, None] / self.elapsed.max() - 0.5
        columns = np.broadcast_arrays(1.0, time, values[rows - 1], values[rows])
        self._columns = np.where(self.usable[..., None], np.stack(columns, axis=2), 0)
        self._gram = self._columns.transpose(1, 2, 0) @ self._columns.transpose(1, 0, 2)

    def log_evidence(self, terms: _Terms) -> float:
        time = self.elapsed / self.elapsed.max() - 0.5
        basis = [(3 * time) ** degree for degree in range(terms.own_degree + 1)]
        basis += [during(terms.stimulus, self.elapsed)] if terms.stimulus else []
        gram, log_volume = self._gram[None], np.zeros(1)
        if basis:
            by_row = np.stack(basis, axis=1)
            # Shapes (series, variables, terms, terms), and the same with the columns last.
            inner = (by_row[:, :, None] * by_row[:, None])[:, None] * self.usable[..., None, None]
            inner = np.add.reduceat(inner, self.starts)
            cross = np.add.reduceat(
                by_row[:, None, :, None] * self._columns[:, :, None], self.starts
            )
            variances = _TERM_VARIANCES[:, None, None, None, None]
            spread = np.eye(len(basis)) + variances * inner
            inverse = np.linalg.inv(spread) if len(basis) > 1 else 1 / spread
            gram = gram - (variances * cross.swapaxes(2, 3) @ (inverse @ cross)).sum(axis=1)
            log_volume = np.linalg.slogdet(spread)[1].sum(axis=1)
        pivots = np.linalg.cholesky(gram + 1e-9 * len(time) * np.eye(4)).diagonal(axis1=2, axis2=3)
        by_prior = -log_volume / 2 - self.usable.sum(axis=0) * np.log(pivots[..., -1])
        by_prior -= np.log(pivots[..., :-1]).sum(axis=2)
        return float((logsumexp(by_prior, axis=0) - np.log(len(by_prior))).sum())


def during(stimulus: float, elapsed: Floats) -> Floats:
    """1 at each row whose preceding step lies within the stimulus."""
    return ((elapsed > 0) & (elapsed <= stimulus * (1 + 1e-9))).astype(float)


def _choose_terms(models: _OneVariableModels, settings: DBN) -> _Terms:
    rows_per_series = len(models.elapsed) / len(models.starts)
    # In shorter series, the effect of a persistent parent cannot be told from an offset.
    degrees = [
        degree for degree, least in _LEAST_STEPS_BY_DEGREE.items() if rows_per_series >= least
    ]
    if len(models.starts) == 1 or settings.offsets is False:
        degrees = [-1]
    elif settings.offsets:
        degrees = degrees[1:] or [0]
    windows = [0.0, *_windows(models.elapsed)] if settings.stimulus is None else [settings.stimulus]

    def worth(terms: _Terms) -> float:
        # An offset that is missed makes false edges, so it needs less evidence than a stimulus.
        charge = bool(terms.stimulus) * _margin(int(models.usable.sum())) + 2 * terms.own_degree
        return models.log_evidence(terms) - charge

    window = max((_Terms(window, degrees[0]) for window in windows), key=worth).stimulus
    return max((_Terms(w, d) for w in sorted({windows[0], window}) for d in degrees), key=worth)


def _windows(elapsed: Floats) -> list[float]:
    """The times at which a stimulus could end, leaving at least two steps on either side."""
    inner = np.unique(elapsed)[1:-2]
    return [float(time) for time in inner[:: -(-len(inner) // _MOST_WINDOWS) or 1]]


def _choose_power(values: Floats, timeline: Timeline, terms: _Terms) -> float:
    values = values[:, can_transform(values)]
    # Exact zeros are a floor, not a measurement, and would favour any power that spreads them.
    measured = np.where(values > 0, values, np.nan)
    varied = np.array([len(np.unique(column[column > 0])) >= 5 for column in measured.T], bool)
    if not varied.any():
        return 1.0
    shifted = np.where(values > 0, _shifted(values), np.nan)[:, varied]

    def worth(power: float) -> float:
        raised = shifted**power / power if power else np.log(shifted)
        spread = np.nanstd(raised, axis=0)
        models = _OneVariableModels(standardised(raised), timeline)
        log_slopes = (power - 1) * np.log(shifted[timeline.rows(1)]) - np.log(spread)
        charge = (power != 1) * _margin(int(models.usable.sum()))
        return models.log_evidence(terms) + float(log_slopes[models.usable].sum()) - charge

    return max((1.0, *_POWERS), key=worth)

"""The measurements as the continuous model takes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causalwire_server.engines.dbn.survey import Survey, during, transformed
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Floats, Indices
from causalwire_server.engines.scaling import standardised
from causalwire_server.engines.trends import Trends

STIMULUS, TREND = 0, 1
_MOST_TREND_TERMS = 4
_ROWS_PER_TREND_TERM = 8
# Beyond this many series, neighbouring ones cannot each be a candidate of their own.
_MOST_STIMULI = 64
_FILLING_ROUNDS = 4


@dataclass(frozen=True)
class Samples:
    """Transformed values, and the outside forces that may act on them.

    Attributes:
        values: Shape (variables, rows), standardised, without each series' own offset and trend.
        intervals: As `dynamics` takes them.
        removed_rank: The degrees of freedom that those offsets and trends took.
        forcing: Shape (rows, terms): the stimulus in each series, then trends that all share.
        forcing_kinds: `STIMULUS` or `TREND`, for each term.
    """

    values: Floats
    timeline: Timeline
    intervals: Floats
    removed_rank: int
    forcing: Floats
    forcing_kinds: Indices

    @classmethod
    def of(cls, raw: Floats, timeline: Timeline, intervals: Floats, survey: Survey) -> Self:
        values, rows = transformed(raw, survey.power), np.arange(len(raw))
        _, series = np.unique(timeline.series, return_inverse=True)
        membership = (
            np.eye(series.max() + 1)[series]
            if series.max() < _MOST_STIMULI
            else np.ones((len(raw), 1))
        )
        stimuli = (
            membership[:, : len(raw) * bool(survey.stimulus)]
            * during(survey.stimulus, timeline.elapsed)[:, None]
        )
        degree = min(_MOST_TREND_TERMS, max(1, len(raw) // _ROWS_PER_TREND_TERM))
        trends = Trends.polynomial(timeline, rows, -1, degree).shared[:, 1:] * np.sqrt(len(raw))
        forcing, rank = np.hstack([stimuli, trends]), 0
        if survey.own_degree >= 0:
            own = Trends.polynomial(timeline, rows, survey.own_degree, 0)
            values, rank = standardised(_without(own, values, timeline)), own.rank - 1
            forcing = own.remove(forcing)
        kinds = np.repeat([STIMULUS, TREND], [stimuli.shape[1], trends.shape[1]])
        return cls(np.ascontiguousarray(values.T), timeline, intervals, rank, forcing, kinds)

    @property
    def spare_lags(self) -> int:
        """How many lags the series are long enough to tell apart."""
        return int(np.clip(self.timeline.history.mean() // 3, 1, 6))

    def first_inputs(self) -> Floats:
        """Shape (variables, rows, 3): a constant, a first fit of the forcing, and no parents yet."""
        later = self.timeline.rows(1)
        levels = carried_forward(self.values.T, self.timeline)
        forcing = self.forcing[later] - self.forcing[later].mean(axis=0)
        solver = np.linalg.solve(forcing.T @ forcing + np.eye(forcing.shape[1]), forcing.T)
        now, before = (levels[rows] - levels[rows].mean(axis=0) for rows in (later, later - 1))
        unforced = before - forcing @ (solver @ before)
        memory = (unforced * now).sum(axis=0) / ((unforced * before).sum(axis=0) + 1e-9)
        inputs = np.zeros((*self.values.shape, 3))
        inputs[..., 0] = 1
        inputs[..., 1] = (self.forcing @ (solver @ (now - memory * before))).T
        return inputs

    def over_a_step(self, levels: Floats) -> Floats:
        """Each level blended with its neighbours: a regulator acts through a product that lingers."""
        rows, follows = np.arange(len(levels)), self.timeline.follows
        before, after = levels[rows - follows], levels[rows + np.append(follows[1:], False)]
        return (before + 2 * levels + after) / 4


def _without(trends: Trends, values: Floats, timeline: Timeline) -> Floats:
    """Regress the trends out of values with holes, by filling those with the fit."""
    missing = np.isnan(values)
    filled = carried_forward(values, timeline)
    for _ in range(_FILLING_ROUNDS if missing.any() else 0):
        filled = filled - missing * trends.remove(filled.copy())
    return np.where(missing, np.nan, trends.remove(filled.copy()))

"""The measurements as the continuous model takes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causalwire_server.engines.dbn.survey import Survey, during, transformed
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Floats
from causalwire_server.engines.scaling import standardised
from causalwire_server.engines.trends import Trends, without

_MOST_TREND_TERMS = 4
_ROWS_PER_TREND_TERM = 8
# Beyond this many series, the stimulus is taken to be the same in all of them.
_MOST_STIMULI = 64


@dataclass(frozen=True)
class Samples:
    """Transformed values, and the outside forces that may act on them.

    Attributes:
        values: Shape (variables, rows), standardised, without the offsets and trends found.
        intervals: As `dynamics` takes them.
        removed_rank: The degrees of freedom that those offsets and trends took.
        forcing: Shape (rows, terms): the stimulus in each series, then trends that all share.
        stimulus_count: How many of the terms are the stimulus.
        is_abundance: Whether the noise grew with the level, as that of measured amounts does.
    """

    values: Floats
    timeline: Timeline
    intervals: Floats
    removed_rank: int
    forcing: Floats
    stimulus_count: int
    is_abundance: bool

    @classmethod
    def of(cls, raw: Floats, timeline: Timeline, intervals: Floats, survey: Survey) -> Self:
        values, rows = transformed(raw, survey.power), np.arange(len(raw))
        stimuli = _stimuli(timeline, survey.stimulus)
        degree = min(_MOST_TREND_TERMS, max(1, len(raw) // _ROWS_PER_TREND_TERM))
        trends = Trends.polynomial(timeline, rows, -1, degree).shared[:, 1:] * np.sqrt(len(raw))
        forcing = np.hstack([stimuli, trends])
        removed = Trends.polynomial(timeline, rows, survey.own_degree, survey.shared_degree)
        if removed.rank > 1:
            values, forcing = (
                standardised(without(removed, values)),
                removed.remove(forcing),
            )
        values = np.ascontiguousarray(values.T)
        is_abundance = survey.power != 1
        return cls(
            values, timeline, intervals, removed.rank - 1, forcing, stimuli.shape[1], is_abundance
        )

    def first_inputs(self) -> Floats:
        """Shape (variables, rows, 3): a constant, a first fit of the forcing, and no parents."""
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
        """Each level blended with its neighbours: a regulator's product lingers, and acts on."""
        rows, follows = np.arange(len(levels)), self.timeline.follows
        before, after = levels[rows - follows], levels[rows + np.append(follows[1:], False)]
        blended: Floats = (before + 2 * levels + after) / 4
        return blended


def spare_lags(timeline: Timeline) -> int:
    """How many lags the series are long enough to tell apart."""
    return int(np.clip(timeline.history.mean() // 3, 1, 6))


def _stimuli(timeline: Timeline, stimulus: float) -> Floats:
    """One column for each series, which is 1 while its stimulus lasts."""
    lasting = during(stimulus, timeline.elapsed)[:, None]
    series = np.unique(timeline.series[lasting[:, 0] > 0])
    return (
        lasting if len(series) > _MOST_STIMULI else lasting * (timeline.series[:, None] == series)
    )

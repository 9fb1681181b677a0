"""Predictors that compete with a target's parents but are no edges."""

from enum import IntEnum

import numpy as np
from scipy.special import logit

from causalwire_server.engines.curves import SHAPE_COUNT, shapes_of
from causalwire_server.engines.dbn.features import delayed
from causalwire_server.engines.dbn.samples import Samples, spare_lags
from causalwire_server.engines.lagging import starts_of
from causalwire_server.engines.problem import Floats

_FIRST_RATE = 0.2
_FIRST_RATE_WEIGHT = 2
# The noise variance over the prior variance of a coefficient. Outside forces may well be large.
_FORCE_RIDGE, _OWN_RIDGE = 0.1, 1.0
_LEAST_ROWS_FOR_A_SHIFT = 30
_LEAST_VARIABLES_FOR_A_MEAN = 5


class _Kind(IntEnum):
    STIMULUS = 0
    TREND = 1
    COMMON_LEVEL = 2
    SHIFT = 3
    OWN_CURVE = 4
    OWN_SECOND_LAG = 5


class Extras:
    """The stimulus, trends, a level common to all variables, a jump, and the target's own past.

    The first two are `Samples.forcing`. Each kind has a prior rate, which is learnt.
    """

    def __init__(self, samples: Samples, lags: int, curved: bool) -> None:
        self._samples, self._curved = samples, curved
        self._own_lags = range(2, max(lags, spare_lags(samples.timeline)) + 1)
        self._starts = starts_of(samples.timeline.series)
        self._has_shift = len(samples.intervals) >= _LEAST_ROWS_FOR_A_SHIFT * len(self._starts)
        trend_count = samples.forcing.shape[1] - samples.stimulus_count
        self._common = self._common_level()
        counts = [samples.stimulus_count, trend_count, self._common.shape[1], self._has_shift]
        counts += [curved * (SHAPE_COUNT - 1), *[1] * len(self._own_lags)]
        self._kinds = np.arange(len(counts)).repeat(counts)
        self.ridges = np.where(self._kinds < _Kind.OWN_CURVE, _FORCE_RIDGE, _OWN_RIDGE)
        self.is_own_lag = self._kinds >= _Kind.OWN_SECOND_LAG
        self.log_odds = np.full(len(self._kinds), logit(_FIRST_RATE))

    def of(self, level: Floats) -> Floats:
        """Shape (rows, extras), for a target whose filtered level, shape (rows, 1), is given."""
        timeline = self._samples.timeline
        columns = [
            self._samples.forcing,
            self._common,
            *([self._shift(level)] if self._has_shift else []),
        ]
        columns.append(shapes_of(delayed(level, timeline, 1), self._curved)[:, 0, 1:])
        return np.hstack([*columns, *(delayed(level, timeline, lag) for lag in self._own_lags)])

    def _common_level(self) -> Floats:
        """The mean of all variables so far in each series, such as a replicate's loading gives."""
        values, history = self._samples.values, self._samples.timeline.history
        if len(self._starts) == 1 or len(values) < _LEAST_VARIABLES_FOR_A_MEAN:
            return np.zeros((len(history), 0))
        before = np.cumsum(np.append(0, np.nan_to_num(values).mean(axis=0)))
        rows = np.arange(len(history))
        mean: Floats = ((before[rows] - before[rows - history]) / np.maximum(history, 1))[:, None]
        return mean

    def _shift(self, level: Floats) -> Floats:
        """1 from the likeliest jump in level to the end of its series."""
        lengths = np.diff(self._starts, append=len(level))
        means = np.add.reduceat(level[:, 0], self._starts) / lengths
        rows, length = np.arange(len(level)), lengths.repeat(lengths)
        before = rows - self._starts.repeat(lengths) + 1
        gains = np.cumsum(level[:, 0] - means.repeat(lengths)) ** 2 / (
            before * (length - before) / length + 1e-3
        )
        jump, series = gains.argmax(), self._samples.timeline.series
        result: Floats = ((rows > jump) & (series == series[jump]))[:, None].astype(float)
        return result

    def learn(self, probabilities: Floats, curved: bool) -> None:
        """Refit the rates to each target's probability of taking each extra."""
        taken = np.bincount(self._kinds, probabilities.sum(axis=0))
        offered = np.bincount(self._kinds) * len(probabilities)
        rates = (taken + _FIRST_RATE_WEIGHT * _FIRST_RATE) / (offered + _FIRST_RATE_WEIGHT)
        self.log_odds = logit(rates)[self._kinds]
        if not curved:
            self.log_odds[self._kinds == _Kind.OWN_CURVE] = -np.inf

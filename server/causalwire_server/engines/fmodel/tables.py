"""The prior over P(effect | F, own past): a grid of tables, all of which rise with F.

Since no table falls, a cause's sign is that of its effect, and reversing every sign is a different
model. Each is a proportional-odds curve,

    logit P(effect > k) = spread * baseline(k, own past) + slope * (F - threshold),

whose baseline is how often the target exceeds k. The grid is over the slope, the threshold, and
how much of the target's apparent persistence is its own rather than its causes'.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from causalwire_server.engines.discrete.design import Sample, log_evidence
from causalwire_server.engines.problem import Floats

MOST_CAUSES = 8
_SLOPE_COUNT, _STEEPEST_SLOPE = 5, 3.0
# Over the root of the number of rows, a slope of about two standard errors. Flatter tables cannot
# be told from no edge, and would only inflate the learnt density of the network.
_DETECTABLE_SLOPE = 4.5
_OWN_SHARES = np.array([0, 0.6, 1])
# In standard deviations of the mean of F.
_THRESHOLDS = np.arange(-2.0, 3)
# Within this mean activity, beyond chance, F needs no threshold but 0.
_BALANCED = 0.1
# The share of rows that follow no rule, so that one wrong level cannot veto a cause.
_LAPSE = 0.01
_SMOOTHING = np.geomspace(1, 1000, 7)
# The variance of the normal distribution that is closest to the logistic.
_LOGISTIC_VARIANCE = 1.7**2


class Tables(NamedTuple):
    """One target's grid.

    Attributes:
        log_probability: Shape (causes + 1, own levels, levels, values of F, tables): by the number
            of causes, with F counted from `-MOST_CAUSES`.
        log_prior, slope: One for each table.
    """

    log_probability: NDArray[np.float32]
    log_prior: Floats
    slope: Floats


class Grid:
    """The tables that suit some candidate causes, whose activities have shape (features, rows)."""

    def __init__(self, activities: NDArray[np.float32]) -> None:
        row_count, variance = activities.shape[1], float(activities.var(axis=1).mean())
        imbalance = float(np.sqrt(np.mean(activities.mean(axis=1) ** 2)))
        is_balanced = imbalance**2 < _BALANCED**2 + variance / row_count
        thresholds = np.zeros(1) if is_balanced else _THRESHOLDS
        flattest = np.clip(_DETECTABLE_SLOPE / np.sqrt(row_count), 0.1, 1)
        slopes = np.geomspace(flattest, _STEEPEST_SLOPE, _SLOPE_COUNT)
        self._slope, self._own_share, threshold = (
            axis.ravel() for axis in np.meshgrid(slopes, _OWN_SHARES, thresholds)
        )
        self._log_prior = np.log(softmax(-(threshold**2) / 2))
        self.size = len(threshold)

        causes = np.arange(MOST_CAUSES + 1)[:, None, None]
        counts = np.arange(-MOST_CAUSES, MOST_CAUSES + 1)[:, None]
        push = self._slope * (counts - threshold * imbalance * np.sqrt(causes))
        # Averaging over F flattens the curve. This undoes that, so every table fits the baseline.
        spread = np.sqrt(1 + self._slope**2 * causes * variance / _LOGISTIC_VARIANCE)
        self._push, self._spread = (
            part[:, None, None].astype(np.float32) for part in (push, spread)
        )

    def tables(self, sample: Sample) -> Tables:
        overall, by_past = (_log_odds_above(part)[..., None, None] for part in _baselines(sample))
        baseline = (overall + self._own_share * (by_past - overall)).astype(np.float32)
        above = expit(self._spread * baseline + self._push)
        probability = -np.diff(above, axis=2, prepend=np.float32(1), append=np.float32(0))
        log_probability = np.log((1 - _LAPSE) * probability + _LAPSE / sample.level_count)
        return Tables(np.ascontiguousarray(log_probability), self._log_prior, self._slope)


def _baselines(sample: Sample) -> tuple[Floats, Floats]:
    """The target's distribution; and that by its own past, shrunk as far as the evidence says."""
    transitions = sample.transitions()
    overall = transitions.sum(axis=0, keepdims=True) + 0.5
    overall /= overall.sum()
    priors = _SMOOTHING[:, None, None] * overall
    by_past = transitions + priors[log_evidence(transitions, priors).argmax()]
    return overall, by_past / by_past.sum(axis=1, keepdims=True)


def _log_odds_above(probabilities: Floats) -> Floats:
    result: Floats = -logit(probabilities.cumsum(axis=1)[:, :-1])
    return result

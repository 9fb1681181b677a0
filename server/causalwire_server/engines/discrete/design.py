"""The lagged levels of the sources, and each target's sample of rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from causalwire_server.engines.discrete.levels import MISSING, Codes
from causalwire_server.engines.discrete.steadying import Steadied
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Flags, Floats, Indices

_MOST_CORRELATED_STEPS = 20
_SOURCES_MEASURED = 50
# Less than this is within the error of its estimate.
_LEAST_INFLATION = 1.2


@dataclass(frozen=True)
class Sample:
    """One target's rows. Every set of parents is scored on the same ones.

    Attributes:
        rows: Positions among the design's rows.
        response: The target's level in each.
        own_past: Its level one step before.
        level_count, ordered: As in its `Scale`.
    """

    rows: Indices
    response: Indices
    own_past: Indices
    level_count: int
    ordered: bool

    def transitions(self) -> Floats:
        """Shape (levels, levels): how often each level of the past leads to each response."""
        count = self.level_count
        cells = np.bincount(self.own_past * count + self.response, minlength=count**2)
        return cells.reshape(count, count).astype(float)


class Design:
    """The data of a model with delays of up to `lags`.

    Attributes:
        columns: Shape (sources x lags, rows): each source at each of its lags in turn. A missing
            level is the latest that was observed.
        level_counts, ordered: One for each column.
    """

    def __init__(self, data: Steadied, timeline: Timeline, sources: Indices, lags: int) -> None:
        self.lags = lags
        self._data, self._rows = data, timeline.rows(lags)
        self._history = timeline.history[self._rows] - lags
        causes = data.as_cause[:, sources]
        filled = carried_forward(np.where(causes == MISSING, np.nan, causes), timeline)
        by_source = filled.T.round().astype(np.int8)
        by_lag = by_source.take(self._rows - np.arange(1, lags + 1)[:, None], axis=1)
        self.columns: Codes = by_lag.reshape(len(sources) * lags, len(self._rows))
        self.level_counts: Indices = data.levels.counts[sources].repeat(lags)
        self.ordered: Flags = data.levels.ordered[sources].repeat(lags)
        self._source_correlation = self._typical_correlation(len(sources))

    def sample(self, variable: int) -> Sample:
        rows = np.flatnonzero(is_usable(self._data, self._rows, variable))
        scale = self._data.levels.scales[variable]
        response = self._data.as_effect[self._rows[rows], variable].astype(np.int64)
        own_past = self._data.as_cause[self._rows[rows] - 1, variable].astype(np.int64)
        return Sample(rows, response, own_past, scale.count, scale.ordered)

    def inflation(self, sample: Sample) -> float:
        """How many of a target's rows are worth one independent row, as evidence for a parent.

        By Bartlett's formula, chance agreement with a source grows with the product of the source's
        autocorrelation and that which the target's own past leaves.
        """
        transitions = sample.transitions()
        expected = transitions / np.maximum(transitions.sum(axis=1, keepdims=True), 1)
        residuals = np.zeros((len(self._rows), sample.level_count))
        residuals[sample.rows] = -expected[sample.own_past]
        residuals[sample.rows, sample.response] += 1
        correlation = self._autocorrelation(_contrasts(residuals, sample.ordered))
        inflation = 1 + 2 * float(correlation @ self._source_correlation)
        return inflation if inflation >= _LEAST_INFLATION else 1.0

    def _typical_correlation(self, source_count: int) -> Floats:
        """The autocorrelation of the more persistent sources, which are the likelier to mislead."""
        by_source = []
        for column in self.lags * np.arange(0, source_count, 1 + source_count // _SOURCES_MEASURED):
            indicators = self.columns[column, :, None] == np.arange(self.level_counts[column])
            centred = indicators - indicators.mean(axis=0)
            by_source.append(self._autocorrelation(_contrasts(centred, self.ordered[column])))
        result: Floats = np.quantile(by_source, 0.75, axis=0).clip(0)
        return result

    def _autocorrelation(self, centred: Floats) -> Floats:
        """At 1, 2, ... steps, pooled over the columns."""
        steps = range(1, min(_MOST_CORRELATED_STEPS, int(self._history.max()) // 2) + 1)
        products = [
            np.vdot(centred[step:] * (self._history[step:, None] >= step), centred[:-step])
            for step in steps
        ]
        return np.array(products) / (float(np.vdot(centred, centred)) or 1)


def _contrasts(by_level: Floats, ordered: bool) -> Floats:
    """Ordered levels persist most as a number, which a single indicator would understate."""
    return by_level @ np.arange(by_level.shape[1])[:, None] if ordered else by_level


def is_usable(data: Steadied, rows: Indices, variables: int | slice) -> Flags:
    """Where a target and its own past are known. A stand-in would let others proxy for the past."""
    known: Flags = data.as_effect[rows, variables] != MISSING
    known &= data.as_cause[rows - 1, variables] != MISSING
    return known


def log_evidence(counts: Floats, pseudocounts: Floats) -> Floats:
    """Of a table of shape (configurations, levels), under each of a stack of Dirichlet priors."""
    prior = np.broadcast_to(pseudocounts, (len(pseudocounts), *counts.shape))
    cells = (gammaln(prior + counts) - gammaln(prior)).sum(axis=2)
    totals = prior.sum(axis=2)
    result: Floats = (cells + gammaln(totals) - gammaln(totals + counts.sum(axis=1))).sum(axis=1)
    return result

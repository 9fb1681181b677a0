"""Bring one condition to the form that is regressed, and keep track of its units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalwire_server.engines.context import Context
from causalwire_server.engines.difference.background import Background, find_background, matched
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.granger.levelling import (
    Samples,
    cut_at_shifts,
    screened,
    unequal_noise,
)
from causalwire_server.engines.problem import Floats, Indices


@dataclass(frozen=True)
class Levelled:
    """Standardised samples without their background.

    Attributes:
        log_units: The logarithm of what each variable was divided by, in the user's units.
    """

    samples: Samples
    background: Background
    log_units: Floats

    def spare_rows(self, lags: int) -> Indices:
        """Each variable's rows with all its lags observed, less those that the background takes."""
        timeline, observed = self.samples.timeline, self.samples.observed
        rows = timeline.rows(lags)
        counts: Indices = observed[rows - np.arange(lags + 1)[:, None]].all(axis=0).sum(axis=0)
        return counts - self.background.on(timeline, rows).rank

    def bias(self, rows: Indices) -> float:
        """The share of the rows spent on terms that bias a lagged regression (Nickell, 1981)."""
        trends = self.background.on(self.samples.timeline, rows)
        if self.background.by_time_point:
            return self.background.own_terms * len(trends.starts) / len(rows)
        return trends.rank / len(rows)


def levelled(conditions: Sequence[Samples], guarded: bool, context: Context) -> list[Levelled]:
    sides = [Levelled(each, Background(), _log_units(each)) for each in conditions]
    if not guarded:
        return sides
    sides = [_evened(side) for side in sides]
    found = [find_background(side.samples, context) for side in sides]
    result = []
    for side, own, other in zip(sides, found, found[::-1], strict=True):
        background = matched(own, other, side.samples.timeline)
        samples = replace(side.samples, problem=side.samples.problem.noting(*background.notes()))
        samples = _with_values(samples, _without(background, samples))
        result.append(Levelled(samples, background, side.log_units + _log_units(samples)))
    return result


def _evened(side: Levelled) -> Levelled:
    """With noise of one size in all series, and a new series after each shift in level."""
    samples, log_units = side.samples, side.log_units
    if samples.screening.own_degree < 0:
        return side
    if unequal := unequal_noise(samples):
        factors, note = unequal
        samples = replace(samples, problem=samples.problem.noting(note))
        samples = _with_values(samples, _without(Background((0, 0)), samples) / factors[:, None])
        log_units = log_units + _log_units(samples)
    return Levelled(cut_at_shifts(samples, eagerly=True), side.background, log_units)


def _without(background: Background, samples: Samples) -> Floats:
    trends = background.on(samples.timeline, np.arange(len(samples.filled)))
    rest = trends.on(samples.observed).remove(samples.filled.copy())
    # What is left of a variable that is all background is rounding, which must not be magnified.
    rest[:, np.abs(rest).max(axis=0) < EXACT] = 0
    return rest


def _with_values(samples: Samples, values: Floats) -> Samples:
    values = np.where(samples.observed, values, np.nan)
    return screened(replace(samples.problem, values=values), samples.timeline)


def _log_units(samples: Samples) -> Floats:
    """From the ranges before and after standardising, which cannot overflow as squares can."""
    before, after = (
        np.maximum(np.fmax.reduce(each) / 2 - np.fmin.reduce(each) / 2, 1e-300)
        for each in (samples.problem.values, np.where(samples.observed, samples.filled, np.nan))
    )
    result: Floats = np.log(before) - np.log(after)
    return result

"""Bring one condition to the form that is regressed, and keep track of its units."""

from dataclasses import dataclass, replace

import numpy as np

from causalwire_server.engines.context import Context
from causalwire_server.engines.difference.background import Background, find_background
from causalwire_server.engines.granger.levelling import (
    Samples,
    cut_at_shifts,
    screened,
    unequal_noise,
)
from causalwire_server.engines.problem import Floats
from causalwire_server.engines.regression import EXACT
from causalwire_server.engines.trends import ObservedTrends


@dataclass(frozen=True)
class Levelled:
    """Standardised samples without their background.

    Attributes:
        log_units: The logarithm of what each variable was divided by, in the user's units.
    """

    samples: Samples
    background: Background
    log_units: Floats


def levelled(samples: Samples, guarded: bool, context: Context) -> Levelled:
    log_units, background = _log_units(samples), Background()
    if not guarded:
        return Levelled(samples, background, log_units)
    if samples.screening.own_degree >= 0:
        if unequal := unequal_noise(samples):
            factors, note = unequal
            samples = replace(samples, problem=samples.problem.noting(note))
            samples = _with_values(
                samples, _without(Background((0, 0)), samples) / factors[:, None]
            )
            log_units += _log_units(samples)
        samples = cut_at_shifts(samples)
    background = find_background(samples, context)
    samples = replace(samples, problem=samples.problem.noting(*background.notes()))
    samples = _with_values(samples, _without(background, samples))
    return Levelled(samples, background, log_units + _log_units(samples))


def _without(background: Background, samples: Samples) -> Floats:
    trends = background.on(samples.timeline, np.arange(len(samples.filled)))
    basis = trends if samples.observed.all() else ObservedTrends(trends, samples.observed)
    rest = basis.remove(samples.filled.copy())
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

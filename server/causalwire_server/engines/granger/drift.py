"""Allow for slow movement that neither trends nor a few lags take up, as in a noisy random walk."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats

_LONGEST_LAG = 40
_ROWS_PER_LAG = 8
# Bartlett's formula has 2. Fitting flattens the autocorrelations, so this was set by simulation.
_WEIGHT = 6


def leftover_autocorrelations(innovations: Floats, drifting: Flags, timeline: Timeline) -> Floats:
    """Shape (lags, variables). Zero for the variables that do not drift."""
    mean_length = len(innovations) // len(starts_of(timeline.series))
    lags = min(_LONGEST_LAG, mean_length // _ROWS_PER_LAG)
    result = np.zeros((lags, len(drifting)))
    size = next_fast_len(len(innovations) + lags, real=True)
    power = np.abs(rfft(innovations[:, drifting], size, axis=0)) ** 2
    covariances = irfft(power, size, axis=0)
    result[:, drifting] = covariances[1 : lags + 1] / np.maximum(covariances[0], 1e-300)
    return result


def drift_inflation(of_sources: Floats, of_targets: Floats) -> Floats:
    """Shape (sources, targets): how much more than white noise each pair correlates by chance."""
    return np.maximum(1 + _WEIGHT * of_sources.T @ of_targets, 1)

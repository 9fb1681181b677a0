"""Learn how likely each source is to drive a target, from its evidence on all the other targets.

Each source has a rate of edges. The rates follow a gamma distribution whose mean is the density of
the network and whose shape says how far hubs stand out. All three are integrated out on grids. So
unrelated series soon expect no edges, and a regulator of many genes is expected to have one more.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, logit, logsumexp, softmax

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.problem import Flags, Floats

Matrix = NDArray[np.float32]

_MEAN_PARENTS = np.geomspace(0.03, 4, 15)
# From a few hubs with all the edges, to sources that are all alike.
_SHAPES = np.array([0.15, 0.3, 0.6, 1.2, 3, 30])
_HUB_SHAPE = 1.0
_HIGHEST_RATE = 0.6
_SHARE_OF_ANY_RATE = 0.01
_RATE_COUNT = 28
_CELLS_PER_BLOCK = 2**19


@dataclass(frozen=True)
class Sparsity:
    """What the evidence says of the network as a whole."""

    mean_parents: float
    has_hubs: bool


def first_log_odds(source_count: int) -> float:
    """The prior before anything is learnt: one parent for each target."""
    return float(logit(min(1 / source_count, 0.25)))


def learn(log_factors: Matrix, counted: Flags, hubs: bool | None, context: Context) -> Sparsity:
    """Turn each pair's log Bayes factor, in place, into its log prior odds given all other pairs.

    Both arrays have shape (sources, targets). Only the `counted` pairs are evidence.
    """
    source_count, target_count = log_factors.shape
    means = np.minimum(_MEAN_PARENTS / source_count, _HIGHEST_RATE / 1.5)
    rates = np.geomspace(means[0] / 3, _HIGHEST_RATE, _RATE_COUNT)
    shapes = _SHAPES if hubs is None else _SHAPES[_SHAPES < _HUB_SHAPE] if hubs else _SHAPES[-1:]
    strips = [
        _Strip(sources, log_factors[sources], counted[sources])
        for sources in blocks(source_count, _CELLS_PER_BLOCK // (target_count * _RATE_COUNT))
    ]
    single = rates.astype(np.float32)[:, None]
    parts = context.map("Learning the prior", partial(_log_likelihood, single), strips)
    by_rate = softmax(np.concatenate(parts), axis=1)
    priors = _gamma_masses(rates, means, shapes)
    by_prior = by_rate @ priors.T
    # Before the evidence, the network is as likely to have sources that are all alike as not.
    by_shape = np.where(shapes == _SHAPES[-1], max(len(shapes) - 1, 1), 1)
    log_weights = np.log(by_prior).sum(axis=0) + np.log(np.tile(by_shape, len(means)))
    weights = np.exp(log_weights - logsumexp(log_weights))
    rate_posterior = (by_rate * ((weights / by_prior) @ priors)).astype(np.float32)

    # A model that fits badly finds evidence everywhere, and a denser prior would only find more.
    mean_parents = float((rate_posterior @ rates).sum())
    thinning = min(1, _MEAN_PARENTS[-1] / mean_parents)

    leave_each_out = partial(_leave_each_out, single, rate_posterior, thinning)
    context.fold(
        "Learning the prior",
        leave_each_out,
        strips,
        lambda strip, log_odds: np.copyto(strip.log_factors, log_odds),
    )
    shape_posterior = weights.reshape(len(means), len(shapes)).sum(axis=0)
    return Sparsity(thinning * mean_parents, bool(shape_posterior[shapes < _HUB_SHAPE].sum() > 0.9))


class _Strip(NamedTuple):
    """Some sources, and their rows of the arrays of `learn`."""

    sources: slice
    log_factors: Matrix
    counted: Flags

    def likelihoods(self, rates: Matrix) -> Matrix:
        """Shape (sources, rates, targets), for a column of rates."""
        factors = np.exp(np.where(self.counted, self.log_factors.clip(-30, 30), 0))
        result: Matrix = 1 - rates + rates * factors[:, None]
        return result


def _log_likelihood(rates: Matrix, strip: _Strip) -> Floats:
    by_rate: Floats = np.log(strip.likelihoods(rates)).sum(axis=2, dtype=float)
    return by_rate


def _leave_each_out(rates: Matrix, posterior: Matrix, thinning: float, strip: _Strip) -> Matrix:
    cavity = posterior[strip.sources, :, None] / strip.likelihoods(rates)
    return cast(Matrix, logit(thinning * rates[:, 0] @ cavity / cavity.sum(axis=1)))


def _gamma_masses(rates: Floats, means: Floats, shapes: Floats) -> Floats:
    """Shape (means x shapes, rates): the mass of each gamma distribution nearest each rate."""
    edges = np.concatenate([[0], np.sqrt(rates[1:] * rates[:-1]), [np.inf]])
    below = gammainc(shapes[:, None], edges * shapes[:, None] / means[:, None, None])
    # A gamma tail is too thin for a lone regulator of most targets, so hubs may have any rate.
    anywhere = np.where(shapes < _HUB_SHAPE, _SHARE_OF_ANY_RATE / len(rates), 1e-12)[:, None]
    masses: Floats = (np.diff(below) + anywhere).reshape(-1, len(rates))
    return masses

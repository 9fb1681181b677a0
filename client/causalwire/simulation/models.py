"""The models. docs/simulate.md says which numbers are published and which are this project's."""

from dataclasses import replace

import numpy as np

from causalwire.simulation.system import System, coefficients_of, spectral_radius

_ROOT_2 = 2**0.5

BACCALA_SAMESHIMA = System([
    (0, 0, 1, 0.95 * _ROOT_2), (0, 0, 2, -0.9025), (0, 1, 2, 0.5), (0, 2, 3, -0.4), (0, 3, 2, -0.5),
    (3, 3, 1, _ROOT_2 / 4), (4, 3, 1, _ROOT_2 / 4), (3, 4, 1, -_ROOT_2 / 4), (4, 4, 1, _ROOT_2 / 4),
], variances=[1] * 5)  # fmt: skip

SCHELTER = System([
    (0, 0, 1, 0.6), (1, 0, 2, 0.65), (1, 1, 1, 0.5), (1, 1, 2, -0.3), (2, 1, 4, -0.3),
    (3, 1, 1, 0.6), (2, 2, 1, 0.8), (2, 2, 2, -0.7), (4, 2, 3, -0.1), (3, 3, 1, 0.5),
    (2, 3, 2, 0.9), (4, 3, 2, 0.4), (4, 4, 1, 0.7), (4, 4, 2, -0.5), (2, 4, 1, -0.2),
], variances=[1] * 5)  # fmt: skip

FOURTEEN_VARIABLE = System([
    *((root, root, 1, 0.5) for root in (0, 6, 7, 8, 10, 13)),
    (1, 1, 1, 0.29), (0, 1, 1, 0.65), (2, 2, 1, 0.15), (1, 2, 1, 0.29), (13, 2, 1, 0.65),
    (3, 3, 1, 0.17), (2, 3, 1, 0.4), (5, 3, 1, 0.7), (4, 4, 1, 0.6), (3, 4, 1, 0.8),
    (5, 5, 1, 0.12), (6, 5, 1, 0.3), (7, 5, 1, 0.3), (8, 5, 1, 0.3),
    (10, 9, 1, 0.4), (10, 11, 1, 0.4), (10, 12, 1, 0.4),
], variances=[1] * 14)  # fmt: skip

NONLINEAR = System([
    (0, 0, 1, _ROOT_2 / 8), (0, 1, 1, 1.2), (0, 2, 1, -1.05), (0, 3, 1, -1.15),
    (3, 3, 1, _ROOT_2 / 5), (4, 3, 1, 1.35), (3, 4, 1, -1.15), (4, 4, 1, _ROOT_2 / 4),
], variances=[0.6, 0.5, 0.3, 0.3, 0.6], linear=False)  # fmt: skip

# Random linear systems keep clear of a unit root, so that they forget their start.
_LARGEST_RADIUS = 0.95


def redrawn(rng: np.random.Generator, system: System) -> System:
    """The same terms with uniform weights: within 1 and stationary if linear, or else within 2."""
    limit = 1 if system.linear else 2
    while True:
        terms = [(*term[:3], rng.uniform(-limit, limit)) for term in system.terms]
        # Bumps are bounded, so any weights on them are stationary.
        if not system.linear or spectral_radius(coefficients_of(terms)) < _LARGEST_RADIUS:
            return replace(system, terms=terms)


def sparse(rng: np.random.Generator, size: int, parents: float, lags: int) -> System:
    """A stationary random network, in time and memory proportional to its edges."""
    count = max(1, round(parents * size))
    sources, others = np.divmod(rng.choice(size * (size - 1), count, replace=False), size - 1)
    own = np.arange(size)
    sources, targets = np.r_[own, sources], np.r_[own, others + (others >= sources)]
    delays = np.r_[np.ones(size, int), rng.integers(1, lags + 1, count)]
    strengths = rng.uniform(0.25, 0.5, count) * rng.choice([-1, 1], count)
    weights = np.r_[rng.uniform(0.2, 0.5, size), strengths]

    # The system is stationary if the matrix of absolute weights has a radius below 1. The most
    # that it stretches any entry of a positive vector bounds that radius; repeating tightens it.
    vector = np.ones(size)
    for _ in range(50):
        image = np.bincount(targets, np.abs(weights) * vector[sources])
        bound, vector = (image / vector).max(), image / image.max()
    weights *= min(1, _LARGEST_RADIUS / bound)
    columns = (column.tolist() for column in (sources, targets, delays, weights))
    return System(list(zip(*columns, strict=True)), [1] * size)

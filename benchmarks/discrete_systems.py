"""Simulated discrete systems. Each of `CALIBRATION` maps a generator to (data, true edges)."""

import numpy as np

from benchmarks.systems import autoregression, independent, sparse_network, true_edges

_BURN_IN = 30


def random_causes(rng, size, counts, lags):
    """Shape (lags, sources, targets): signs, with a number of causes drawn from `counts`."""
    signs = np.zeros((lags, size, size))
    for target in range(size):
        sources = rng.choice(np.delete(np.arange(size), target), rng.choice(counts), replace=False)
        delays = rng.integers(lags, size=len(sources))
        signs[delays, sources, target] = rng.choice([-1, 1], len(sources))
    return signs


def count_series(rng, signs, series=4, steps=20, noise=0.7, persistence=0.5):
    """Levels 0 to 2: the signed count of the causes, the own past and normal noise, thresholded."""
    lags, size, _ = signs.shape
    weights = signs.copy()
    np.fill_diagonal(weights[0], persistence)
    states = rng.integers(-1, 2, (series, _BURN_IN + steps, size))
    for step in range(lags, states.shape[1]):
        drive = sum(states[:, step - lag - 1] @ weights[lag] for lag in range(lags))
        states[:, step] = np.round(drive + rng.normal(0, noise, drive.shape)).clip(-1, 1)
    return states[:, _BURN_IN:] + 1.0


def count_network(rng, size=20, counts=(0, 1, 2, 3), lags=3, series=4, steps=20, noise=1.0):
    signs = random_causes(rng, size, counts, lags)
    return count_series(rng, signs, series, steps, noise), true_edges(signs)


def table_network(rng, size=20, counts=(0, 1, 2), levels=3, series=4, steps=20):
    """Each target draws from a random table over its causes, or at times keeps its level."""
    causes = random_causes(rng, size, counts, 1)
    parents = [np.flatnonzero(column) for column in causes[0].T]
    tables = [rng.dirichlet(np.full(levels, 0.5), (levels,) * len(own)) for own in parents]
    stickiness = rng.uniform(0, 0.3, size)
    states = rng.integers(levels, size=(series, _BURN_IN + steps, size))
    for step in range(1, states.shape[1]):
        before = states[:, step - 1]
        for target, (own, table) in enumerate(zip(parents, tables, strict=True)):
            below = table[tuple(before[:, own].T)].cumsum(axis=-1)[..., :-1]
            drawn = (rng.random((series, 1)) > below).sum(axis=1)
            keeps = rng.random(series) < stickiness[target]
            states[:, step, target] = np.where(keeps, before[:, target], drawn)
    return states[:, _BURN_IN:].astype(float), true_edges(causes)


def linear_network(rng, size=20, series=4, steps=20):
    """Continuous values, which the engine must cut."""
    coefficients = sparse_network(rng, size, weights=(0.4, 0.8))
    data = np.stack([autoregression(rng, coefficients, steps) for _ in range(series)])
    return data, true_edges(coefficients)


def sticky_chains(rng, stay, steps=200, size=10, misread=0.0):
    """Unrelated chains over three levels, of which a share is misread as a random level."""
    jumps = rng.integers(3, size=(steps, size)) * (rng.random((steps, size)) > stay)
    errors = rng.integers(3, size=(steps, size)) * (rng.random((steps, size)) < misread)
    return (jumps.cumsum(axis=0) + errors) % 3.0


CALIBRATION = {
    "signed counts": count_network,
    "random tables": table_network,
    "discretised linear": linear_network,
}

# Further to `systems.UNRELATED`.
UNRELATED = {
    "sticky chains": lambda rng: sticky_chains(rng, 0.9),
    "sticky chains, misread": lambda rng: sticky_chains(rng, 0.95, misread=0.2),
    "AR(1), coefficient 0.95, with noise": lambda rng: (
        independent(rng, 0.95) + rng.normal(0, 2, (200, 10))
    ),
    "random walks, given as three levels": lambda rng: (
        rng.normal(size=(200, 10)).cumsum(axis=0).argsort(axis=0).argsort(axis=0) // 67.0
    ),
}

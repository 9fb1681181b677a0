"""Simulated systems with known graphs, for the benchmarks and the tests."""

import numpy as np

from causalwire.simulation import models
from causalwire.simulation.system import bump, coefficients_of, spectral_radius

BACCALA_SAMESHIMA = models.BACCALA_SAMESHIMA.terms
SCHELTER = models.SCHELTER.terms


def sparse_network(rng, size, lags=1, parents=1.5, weights=(0.25, 0.5), memory=(0.2, 0.5)):
    """A stable random network with `parents` causes per variable on average."""
    while True:
        coefficients = np.zeros((lags, size, size))
        pairs = np.argwhere(~np.eye(size, dtype=bool))
        sources, targets = rng.choice(pairs, round(parents * size), replace=False).T
        strengths = rng.uniform(*weights, len(sources)) * rng.choice([-1, 1], len(sources))
        coefficients[rng.integers(lags, size=len(sources)), sources, targets] = strengths
        np.fill_diagonal(coefficients[0], rng.uniform(*memory, size))
        if spectral_radius(coefficients) < 0.95:
            return coefficients


def true_edges(coefficients):
    sources, targets = np.nonzero(np.abs(coefficients).sum(axis=0))
    return {(f"x{s}", f"x{t}") for s, t in zip(sources, targets, strict=True) if s != t}


def autoregression(rng, coefficients, steps, noise=None, burn_in=100):
    lags, size, _ = coefficients.shape
    values = (noise or rng.standard_normal)(size=(burn_in + steps, size))
    stacked = coefficients[::-1].reshape(-1, size)
    for step in range(lags, len(values)):
        values[step] += values[step - lags : step].ravel() @ stacked
    return values[burn_in:]


def found_edges(graph):
    edges = graph.edges[graph.edges.selected]
    return set(zip(edges.source, edges.target, strict=True))


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def independent(rng, memory, steps=200, size=10, noise=None):
    return autoregression(rng, memory * np.eye(size)[None], steps, noise)


def replicates(rng, count, steps, size, memory=0.5):
    return np.stack([independent(rng, memory, steps, size) for _ in range(count)])


def _with_holes(rng, values):
    return np.where(rng.random(values.shape) < 0.05, np.nan, values)


_TIME = np.linspace(0, 1, 200)[:, None]
_STEPS = np.arange(300)[:, None]

# Series with no edge between them: ten variables and 200 steps, unless the name says otherwise.
UNRELATED = {
    "white noise": lambda rng: rng.normal(size=(200, 10)),
    "AR(1), coefficient 0.9": lambda rng: independent(rng, 0.9),
    "random walks": lambda rng: rng.normal(size=(200, 10)).cumsum(axis=0),
    "linear trends": lambda rng: independent(rng, 0.3) + _TIME * rng.normal(0, 8, 10),
    "Student t(3) noise": lambda rng: independent(
        rng, 0.5, noise=lambda size: rng.standard_t(3, size)
    ),
    "4 series of 24 points, 7 variables": lambda rng: replicates(rng, 4, 24, 7),
    "5 series of 40 points, offset": lambda rng: (
        replicates(rng, 5, 40, 10) + rng.normal(0, 3, (5, 1, 10))
    ),
    "random walks with drift": lambda rng: rng.normal(
        rng.normal(0, 0.3, 10), size=(200, 10)
    ).cumsum(axis=0),
    "exponential growth": lambda rng: (
        independent(rng, 0.3) + np.exp(_TIME * rng.uniform(1, 3.5, 10))
    ),
    "4 series of 50 points, each with its own trend": lambda rng: (
        replicates(rng, 4, 50, 10) + _TIME[::4] * rng.normal(0, 6, (4, 1, 10))
    ),
    "4 series of 50 points, unequal noise": lambda rng: (
        replicates(rng, 4, 50, 10) * np.array([1, 1, 2, 4])[:, None, None]
    ),
    "rare events": lambda rng: (rng.random((200, 10)) < 0.04).astype(float),
    "log-normal noise": lambda rng: independent(rng, 0.5, noise=rng.lognormal),
    "random walks with 5% missing": lambda rng: _with_holes(
        rng, rng.normal(size=(200, 10)).cumsum(axis=0)
    ),
    "5 steep trends of 300 points, 5% missing": lambda rng: _with_holes(
        rng, rng.normal(size=(300, 5)) + _STEPS
    ),
    "5 level shifts in 300 points": lambda rng: (
        rng.normal(size=(300, 5)) + 5 * (rng.integers(50, 250, 5) < _STEPS)
    ),
    "5 exponentials of 300 points, proportional noise": lambda rng: (
        rng.normal(1, 0.05, (300, 5)) * np.exp(_STEPS * rng.uniform(0.01, 0.03, 5))
    ),
    "5 noisy random walks of 300 points": lambda rng: (
        rng.normal(size=(300, 5)).cumsum(axis=0) + rng.normal(0, 3, (300, 5))
    ),
    "5 series of 50 points, 5 variables, one 10 times larger": lambda rng: (
        rng.normal(size=(5, 50, 5)) * np.array([10, 1, 1, 1, 1])[:, None, None]
    ),
}


def nonlinear_toy(rng, steps):
    """Zou and Feng's five variables with bell-shaped links, on Baccalá and Sameshima's graph."""
    values = models.NONLINEAR.run(rng, steps + 20)[20:, 0]
    return values, true_edges(coefficients_of(models.NONLINEAR.terms))


def short_linear(rng, size=20, count=4, steps=20):
    network = sparse_network(rng, size, weights=(0.3, 0.8))
    series = [autoregression(rng, network, steps) for _ in range(count)]
    return np.stack(series), true_edges(network)


def short_nonlinear(rng, size=20, count=4, steps=20):
    """Half of the links saturate, and half are bell-shaped."""
    network = sparse_network(rng, size, weights=(0.3, 0.8))[0]
    memory, links = np.diag(network), network * (1 - np.eye(size))
    bells = rng.random(links.shape) < 0.5
    values = rng.normal(size=(steps + 30, count, size))
    for step in range(1, len(values)):
        past = values[step - 1]
        values[step] += memory * past + 2 * np.tanh(past) @ (links * ~bells)
        values[step] += 4 * (bump(past) - 0.6) @ (links * bells)
    return values[30:].transpose(1, 0, 2), true_edges(network[None])

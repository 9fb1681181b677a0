"""How often 95% bootstrap intervals cover the true strength, for real and for absent edges."""

import argparse

import numpy as np

import causalwire as cw
from benchmarks import systems
from benchmarks.measure import row, table

# Not that of the tests.
FIRST_SEED = 10_000
BACCALA = systems.coefficients_of(systems.BACCALA_SAMESHIMA)
SCHELTER = systems.coefficients_of(systems.SCHELTER)
SPARSE = systems.sparse_network(np.random.default_rng(0), 10)
PERSISTENT = systems.coefficients_of([
    (0, 0, 1, 0.98), (1, 1, 1, 0.98), (2, 2, 1, 0.5), (3, 3, 1, 0.5),
    (0, 2, 1, 0.3), (1, 3, 1, 0.15),
])  # fmt: skip


def series(steps, count=1, missing=0.0, tails=None):
    def make(rng, network):
        noise = tails and (lambda size: rng.standard_t(tails, size))
        values = np.stack(
            [systems.autoregression(rng, network, steps, noise) for _ in range(count)]
        )
        return np.where(rng.random(values.shape) < missing, np.nan, values)

    return make


CASES = {
    "Baccalá-Sameshima, 500 steps": (BACCALA, series(500)),
    "Baccalá-Sameshima, 100 steps": (BACCALA, series(100)),
    "Schelter, 300 steps": (SCHELTER, series(300)),
    "10 variables, 200 steps": (SPARSE, series(200)),
    "10 variables, 4 series of 25 steps": (SPARSE, series(25, count=4)),
    "10 variables, 200 steps, Student t(5) noise": (SPARSE, series(200, tails=5)),
    "10 variables, 200 steps, 5% missing": (SPARSE, series(200, missing=0.05)),
    "Sources with a memory of 0.98, 400 steps": (PERSISTENT, series(400)),
}


def edges_of(values, engine, seed=0):
    graph = cw.infer(values, engine, all_pairs=True, seed=seed)
    return graph.edges.set_index(["source", "target"]).sort_index()


def coverage(network, make, seeds, draws=200):
    """The share of intervals that cover, among real edges and among absent ones."""
    long = systems.autoregression(np.random.default_rng(1), network, 100_000)
    strength = edges_of(long, cw.Granger(lags=len(network), textbook=True)).log_variance_ratio
    real = strength.index.isin(systems.true_edges(network))
    truth, covered = strength.where(real, 0), []
    for seed in seeds:
        values = make(np.random.default_rng(seed), network)
        edges = edges_of(values, cw.Granger(lags=len(network), bootstrap=draws), seed)
        covered.append((edges.ci_low <= truth) & (truth <= edges.ci_high))
    shares = np.mean(covered, axis=0)
    return shares[real].mean(), shares[~real].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--bootstrap", type=int, default=80)
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.runs)
    table("Data", "Real edges", "Absent edges")
    for name, case in CASES.items():
        row(name, *(f"{share:.1%}" for share in coverage(*case, seeds, options.bootstrap)))


if __name__ == "__main__":
    main()

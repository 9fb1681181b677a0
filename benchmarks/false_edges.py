"""The share of runs on unrelated series that report any edge, and F1 where there are edges."""

import numpy as np

import causalwire as cw
from benchmarks import systems
from benchmarks.measure import row, table

RUNS = 400
# Not those of the tests.
SEEDS = range(10_000, 10_000 + RUNS)
ENGINES = {"Granger": cw.Granger(), "Textbook Granger": cw.Granger(textbook=True)}


def share_with_edges(make, engine):
    runs = (make(np.random.default_rng(seed)) for seed in SEEDS)
    return np.mean([cw.infer(data, engine).edge_count > 0 for data in runs])


def mean_f1(engine):
    scores = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        network = systems.sparse_network(rng, 10)
        graph = cw.infer(systems.autoregression(rng, network, 300), engine)
        scores.append(systems.f1(systems.found_edges(graph), systems.true_edges(network)))
    return np.mean(scores)


def main():
    table("Data", *ENGINES)
    for kind, make in systems.UNRELATED.items():
        row(kind, *(f"{share_with_edges(make, engine):.2f}" for engine in ENGINES.values()))
    row("F1 on sparse networks", *(f"{mean_f1(engine):.2f}" for engine in ENGINES.values()))


if __name__ == "__main__":
    main()

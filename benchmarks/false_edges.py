"""The share of runs on unrelated series that report any edge, and F1 where there are edges."""

import numpy as np

import causalwire as cw
from benchmarks import systems
from benchmarks.measure import row, table

# Not that of the tests.
FIRST_SEED = 10_000
# Each engine with its number of runs, which falls with its cost.
ENGINES = {
    "Textbook": (cw.Granger(textbook=True), 200),
    "Conditional": (cw.Granger(), 200),
    "Pairwise": (cw.Granger(method="pairwise"), 200),
    "Lasso": (cw.Granger(method="lasso"), 100),
    "Elastic net": (cw.Granger(method="elastic-net"), 100),
    "Kernel": (cw.Granger(method="kernel"), 100),
    "Auto": (cw.Auto(), 100),
    "DBN": (cw.DBN(), 30),
    "Discrete": (cw.DBN(model="discrete"), 10),
    "F-model": (cw.FModel(), 10),
    "MIIC": (cw.MIIC(temporal=True), 20),
}


def generators(runs):
    return map(np.random.default_rng, range(FIRST_SEED, FIRST_SEED + runs))


def share_with_edges(make, engine, runs):
    return np.mean([cw.infer(make(rng), engine).edge_count > 0 for rng in generators(runs)])


def mean_f1(engine, runs):
    scores = []
    for rng in generators(runs):
        network = systems.sparse_network(rng, 10)
        graph = cw.infer(systems.autoregression(rng, network, 300), engine)
        scores.append(systems.f1(systems.found_edges(graph), systems.true_edges(network)))
    return np.mean(scores)


def main():
    table("Data", *ENGINES)
    row("Runs", *(runs for _, runs in ENGINES.values()))
    for kind, make in systems.UNRELATED.items():
        row(kind, *(f"{share_with_edges(make, *column):.2f}" for column in ENGINES.values()))
    row("F1 on sparse networks", *(f"{mean_f1(*column):.2f}" for column in ENGINES.values()))


if __name__ == "__main__":
    main()

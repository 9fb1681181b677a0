"""The share of runs on unrelated series that report any edge, and F1 where there are edges."""

import argparse

import numpy as np

import causalwire as cw
from benchmarks import systems
from benchmarks.measure import row, table

# Not that of the tests.
FIRST_SEED = 10_000
GRANGER_RUNS = 400
GRANGER = {"Granger": cw.Granger(), "Textbook Granger": cw.Granger(textbook=True)}
BAYESIAN = {"DBN": cw.DBN(), "Discrete DBN": cw.DBN(model="discrete"), "F-model": cw.FModel()}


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="For each Bayesian engine.")
    runs = parser.parse_args().runs
    columns = [(engine, GRANGER_RUNS) for engine in GRANGER.values()]
    columns += [(engine, runs) for engine in BAYESIAN.values()]
    table("Data", *GRANGER, *BAYESIAN)
    for kind, make in systems.UNRELATED.items():
        row(kind, *(f"{share_with_edges(make, *column):.2f}" for column in columns))
    row("F1 on sparse networks", *(f"{mean_f1(*column):.2f}" for column in columns))


if __name__ == "__main__":
    main()

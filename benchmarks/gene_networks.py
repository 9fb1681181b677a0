"""AUPR and CPU seconds on gene networks with a known truth, beside chance and the peers."""

import time
from functools import partial

import numpy as np
import pandas as pd

import causalwire as cw
from benchmarks import genes, peers
from benchmarks.measure import row, table


def default_ranking(case):
    return cw.infer(case.data, regulators=case.regulators, all_pairs=True)


def peer_ranking(peer, case):
    data = case.data
    regulators = case.regulators or data.variables
    series = [data.values[data.series == index] for index in np.unique(data.series)]
    scores = peer(series, [data.variables.index(name) for name in regulators])
    pairs = pd.MultiIndex.from_product([regulators, data.variables], names=["source", "target"])
    return pd.DataFrame({"score": scores.ravel()}, pairs).reset_index().query("source != target")


METHODS = {
    "causalwire": default_ranking,
    "Pairwise Granger": partial(peer_ranking, peers.pairwise_granger),
    "Lasso Granger": partial(peer_ranking, peers.lasso_granger),
    "PCMCI": partial(peer_ranking, peers.pcmci),
    "Lagged correlation": partial(peer_ranking, peers.lagged_correlation),
}
# These would take about a minute or more.
NOT_RUN = {("PCMCI", "DREAM3 Ecoli1"), ("PCMCI", "DREAM3 Yeast1"), ("PCMCI", "E. coli")}


def chance(case):
    variables = case.data.variables
    return len(case.truth) / (len(case.regulators or variables) * (len(variables) - 1))


def measured(method, case):
    """(AUPR, CPU seconds)."""
    began = time.process_time()
    ranking = METHODS[method](case)
    seconds = time.process_time() - began
    return cw.score(ranking, sorted(case.truth), regulators=case.regulators).aupr, seconds


def cell(aupr, seconds):
    return f"{aupr:.3f} ({seconds:.{2 if seconds < 1 else 1}f} s)"


def main():
    warm_up = genes.load("DREAM4 size 10, 1")
    for rank in METHODS.values():
        rank(warm_up)
    table("Data", "Chance", *METHODS)
    chances, results = {}, {}
    for name in genes.CASES:
        case = genes.load(name)
        chances[name] = chance(case)
        results[name] = [None if (m, name) in NOT_RUN else measured(m, case) for m in METHODS]
        row(name, f"{chances[name]:.3f}", *(cell(*r) if r else "not run" for r in results[name]))
    for size in (100, 10):
        names = [f"DREAM4 size {size}, {network}" for network in (1, 2, 3)]
        means = np.mean([results[name] for name in names], axis=0)
        mean_chance = np.mean([chances[name] for name in names])
        row(f"DREAM4 size {size}, mean", f"{mean_chance:.3f}", *(cell(*mean) for mean in means))


if __name__ == "__main__":
    main()

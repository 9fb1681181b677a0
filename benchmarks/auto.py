"""`Auto` beside every single engine, and the Granger family beside its peers."""

import itertools
import sys
from functools import partial

import numpy as np
from sklearn.linear_model import ElasticNetCV, LassoCV
from sklearn.metrics import average_precision_score
from sklearn.model_selection import TimeSeriesSplit
from statsmodels.tsa.stattools import grangercausalitytests

import causalwire as cw
from benchmarks import systems
from benchmarks.measure import duration, row, seconds, table, warm_server

SEEDS = range(20_000, 20_010)
METHODS = ("conditional", "pairwise", "lasso", "elastic-net", "kernel")
ENGINES = {
    "Auto": cw.Auto(),
    **{method: cw.Granger(method=method) for method in METHODS},
    "DBN": cw.DBN(),
    "F-model": cw.FModel(),
    "MIIC": cw.MIIC(temporal=True),
}


def linear(rng, size, steps):
    network = systems.sparse_network(rng, size)
    return systems.autoregression(rng, network, steps), systems.true_edges(network)


REGIMES = {
    "Short: 10 x 25": partial(linear, size=10, steps=25),
    "Long: 10 x 600": partial(linear, size=10, steps=600),
    "Wide: 60 x 40": partial(linear, size=60, steps=40),
    "Non-linear: 10 x 300": partial(systems.short_nonlinear, size=10, count=1, steps=300),
}


def aupr(data, truth, engine):
    return cw.score(cw.infer(data, engine, all_pairs=True), sorted(truth)).aupr


def accuracy():
    table("Variables x steps", *ENGINES, "Auto's extra time")
    for name, simulate in REGIMES.items():
        runs = [simulate(np.random.default_rng(seed)) for seed in SEEDS]
        cells = []
        for engine in ENGINES.values():
            try:
                cells.append(f"{np.mean([aupr(*run, engine) for run in runs]):.3f}")
            except cw.InvalidInput:
                cells.append("refused")
        data = runs[0][0]
        picked = cw.infer(data).engine
        # As Auto names it, without the settings that the engine then chose.
        picked = cw.DBN(model="nonlinear") if "Non" in name else type(picked)()
        auto, alone = (seconds(partial(cw.infer, data, e), 1.5) for e in (cw.Auto(), picked))
        row(name, *cells, f"{1000 * (auto - alone):+.1f} ms on {duration(alone)}")


def pcmci_scores(values):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    found = PCMCI(DataFrame(values), ParCorr()).run_pcmci(tau_min=1, tau_max=1, pc_alpha=0.05)
    return np.abs(found["val_matrix"][:, :, 1])


def speed():
    values, truth = linear(np.random.default_rng(SEEDS[0]), 100, 600)
    pairs = list(itertools.permutations(range(100), 2))

    def pairwise():
        for pair in pairs[:200]:
            grangercausalitytests(values[:, pair], [1])

    def cross_validated(model):
        for target in range(10):
            model(cv=TimeSeriesSplit()).fit(values[:-1], values[1:, target])

    scores = []
    peers = {
        "pairwise": ("statsmodels", seconds(pairwise, 1) * len(pairs) / 200),
        "lasso": ("`LassoCV`", 10 * seconds(partial(cross_validated, LassoCV), 1)),
        "elastic-net": ("`ElasticNetCV`", 10 * seconds(partial(cross_validated, ElasticNetCV), 1)),
        "Auto": ("PCMCI", seconds(lambda: scores.append(pcmci_scores(values)))),
    }
    table("Engine", "Server", "Peer", "Peer / server")
    with warm_server() as (client, _):
        for name, (peer, theirs) in peers.items():
            engine = cw.Auto() if name == "Auto" else cw.Granger(lags=1, method=name)
            ours = seconds(partial(client.infer, values, engine), 1)
            row(name, duration(ours), peer, f"{theirs / ours:,.0f}x")
    real = [(f"x{source}", f"x{target}") in truth for source, target in pairs]
    theirs = average_precision_score(real, [scores[0][pair] for pair in pairs])
    print(f"\nAUPR: Auto {aupr(values, truth, cw.Auto()):.3f}, PCMCI {theirs:.3f}")


if __name__ == "__main__":
    for section in sys.argv[1:] or ["accuracy", "speed"]:
        {"accuracy": accuracy, "speed": speed}[section]()

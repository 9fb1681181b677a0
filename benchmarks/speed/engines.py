"""Every engine and method at three sizes, through each interface and beside a peer."""

import warnings
from functools import partial

import pandas as pd
from pgmpy.causal_discovery import PC
from sklearn.linear_model import ElasticNetCV, LassoCV
from statsmodels.tsa.stattools import grangercausalitytests

import causalwire as cw
from benchmarks import peers
from benchmarks.granger_speed import statsmodels_seconds
from benchmarks.measure import row, seconds, table
from benchmarks.speed.doors import BUDGET, HEADINGS, open_doors
from benchmarks.speed.workloads import ENGINES, VARIATIONS

# Peers take minutes at the largest size, and PC at the usual continuous one. Those that test pairs
# or targets one by one are timed on a few and scaled to all.
warnings.filterwarnings("ignore", module="sklearn")


def _conditional(values):
    return statsmodels_seconds(values[0], 1)


def _pairwise(values):
    size = values.shape[2]
    return size * (size - 1) * seconds(lambda: grangercausalitytests(values[0, :, :2], [1]), BUDGET)


def _penalised(model, values):
    past, present = values[0, :-1], values[0, 1:]
    fit = seconds(lambda: [model().fit(past, present[:, target]) for target in range(3)], BUDGET)
    return fit * values.shape[2] / 3


def _pcmci(values):
    return seconds(lambda: peers.pcmci(list(values), list(range(values.shape[2]))), BUDGET)


def _pc(test, values):
    frame = pd.DataFrame(values).add_prefix("x")
    frame = frame.astype(int).astype("category") if test == "chi_square" else frame
    search = PC(ci_test=test, return_type="pdag", show_progress=False, n_jobs=1)
    return seconds(lambda: search.fit(frame), BUDGET)


PEERS = {
    "Auto": ("PCMCI", _pcmci),
    "Granger": ("statsmodels", _conditional),
    "Granger, pairwise": ("statsmodels", _pairwise),
    "Granger, lasso": ("`LassoCV`", partial(_penalised, LassoCV)),
    "Granger, elastic net": ("`ElasticNetCV`", partial(_penalised, ElasticNetCV)),
    "DBN": ("PCMCI", _pcmci),
    "MIIC, continuous": ("pgmpy's PC", partial(_pc, "pearsonr")),
    "MIIC, discrete": ("pgmpy's PC", partial(_pc, "chi_square")),
    "MIIC, temporal": ("PCMCI", _pcmci),
}


def main():
    table("Engine", "Variables x rows", *HEADINGS, "Peer / gRPC")
    with open_doors() as doors:
        for name, work in (ENGINES | VARIATIONS).items():
            for index, size in enumerate(work.sizes):
                values = work.values(*size)
                infer = partial(_infer, cw.Dataset(values), work)
                cells, ours = doors.time(infer, "infer", doors.csv(values), *work.flags)
                ratio = ""
                if name in PEERS and index < (1 if name == "MIIC, continuous" else 2):
                    peer, time_of = PEERS[name]
                    ratio = f"{time_of(values) / ours:,.1f}x {peer}"
                row("" if index else name, "{:,} x {:,}".format(*size), *cells, ratio)


def _infer(data, work, runner):
    return runner.infer(data, work.engine, **work.options)

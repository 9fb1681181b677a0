"""The runs of the R package miic 2.0.3 in the reference data, and how a graph compares with them.

A network here maps each linked pair, in order of name, to whether its two ends are arrowheads.
"""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd

import causalwire as cw
from benchmarks.measure import reference_data

DISCRETE = ("hemato", "hamey_lmpp", "ohno", "asia", "alarm", "alarm1000", "insurance", "PF00072")
OTHERS = ("clgaussian_test", "gaussian40", "nonlinear100", "covidCases")
WITH_TRUTH = (*DISCRETE[3:7], *OTHERS[:3])
DAG = cw.MIIC(latent="none", propagate=True)

_HEADS = {"directed": (False, True), "undirected": (False, False), "bidirected": (True, True)}
_KINDS = {1: "undirected", 2: "directed", -2: "directed", 6: "bidirected"}
_INFORMATION = {
    "info": "information",
    "info_cond": "conditional_information",
    "cplx": "complexity",
    "info_shifted": "corrected_information",
}
# The reference's files have six decimals, and its last column is the difference of two so rounded.
_ROUNDING = np.array([5e-7, 5e-7, 5e-7, 1e-6])


@dataclass(frozen=True)
class Run:
    """A data set, and the settings that the reference had."""

    data: str
    suffix: str = ""
    engine: cw.MIIC = field(default_factory=cw.MIIC)

    @property
    def name(self):
        return self.data + self.suffix

    @property
    def is_discrete(self):
        return self.data in DISCRETE


RUNS = {
    run.name: run
    for run in [
        *(Run(name) for name in (*DISCRETE, *OTHERS)),
        *(Run(name, "_dag", DAG) for name in ("hemato", *WITH_TRUTH)),
        Run("hemato", "_mdl", cw.MIIC(complexity="mdl")),
        Run("hemato", "_latent", cw.MIIC(latent="full")),
        Run("hemato", "_cut", cw.MIIC(shuffles=100, cut_threshold=0.01)),
        Run("hemato", "_neff", cw.MIIC(effective_samples=1000)),
        Run("hemato", "_consistent", cw.MIIC(consistency="orientation")),
        Run("covidCases", "_doc", cw.MIIC(lags=2, lag_step=1, moving_average=14)),
    ]
}


@cache
def dataset(name):
    order = reference_data("miic", f"{name}.state_order.csv")
    return cw.read(
        reference_data("miic", f"{name}.csv.gz"), levels=order if order.exists() else None
    )


def _read(name, delimiter=","):
    return pd.read_csv(reference_data("miic", name), sep=delimiter)


def reference_edges(run):
    """What the reference kept, with the columns of an edge table."""
    edges = _read(f"{run.name}.miic.tsv", "\t").rename(columns=_INFORMATION)
    forward = edges.ort_inferred != -2
    return edges.assign(
        source=edges.x.where(forward, edges.y),
        target=edges.y.where(forward, edges.x),
        kind=edges.ort_inferred.map(_KINDS),
    )


def true_edges(name):
    """The true graph's equivalence class, which is all that samples can show."""
    edges = _read(f"{name}.cpdag.csv").rename(columns={"from": "source", "to": "target"})
    return edges.assign(kind=np.where(edges.directed, "directed", "undirected"))


def kept_edges(graph):
    """What MIIC's own rule kept. Lagged variables are named as the reference names them."""
    if "lagged_edges" not in graph.tables:
        return graph.edges[graph.edges.selected]
    edges = graph.table("lagged_edges")
    sources = [f"{name}_lag{lag}" for name, lag in zip(edges.source, edges.lag, strict=True)]
    return edges.assign(source=sources, target=[f"{name}_lag0" for name in edges.target])


def pairs_of(edges):
    return [tuple(sorted(pair)) for pair in zip(edges.source, edges.target, strict=True)]


def network(edges):
    return {
        pair: _HEADS[kind][:: 1 if pair[0] == source else -1]
        for pair, source, kind in zip(pairs_of(edges), edges.source, edges.kind, strict=True)
    }


def f1(found, wanted):
    """Pass two networks' keys for the skeleton, or their items to count the marks too."""
    return 2 * len(found & wanted) / (len(found) + len(wanted)) if found or wanted else 1.0


def accuracy(found, truth):
    """Skeleton F1 and oriented F1."""
    return f1(found.keys(), truth.keys()), f1(found.items(), truth.items())


@dataclass(frozen=True)
class Agreement:
    """A graph beside the reference's. Information and marks are compared on the shared edges."""

    edge_count: int
    reference_count: int
    skeleton_f1: float
    information_error: float
    shared_count: int
    differing_marks: int
    accuracy: tuple[float, float] | None = None
    reference_accuracy: tuple[float, float] | None = None

    @property
    def marks(self):
        return 1 - self.differing_marks / max(self.shared_count, 1)


def compare(run, graph):
    tables = kept_edges(graph), reference_edges(run)
    ours, theirs = map(network, tables)
    shared = sorted(ours.keys() & theirs.keys())
    found, wanted = (_information(edges, shared) for edges in tables)
    errors = (np.abs(found - wanted) - _ROUNDING) / np.maximum(np.abs(wanted), _ROUNDING)
    agreement = Agreement(
        edge_count=len(ours),
        reference_count=len(theirs),
        skeleton_f1=f1(ours.keys(), theirs.keys()),
        information_error=errors.max(initial=0),
        shared_count=len(shared),
        differing_marks=sum(ours[pair] != theirs[pair] for pair in shared),
    )
    if run.data not in WITH_TRUTH:
        return agreement
    truth = network(true_edges(run.data))
    return replace(
        agreement, accuracy=accuracy(ours, truth), reference_accuracy=accuracy(theirs, truth)
    )


def _information(edges, pairs):
    row_of = {pair: row for row, pair in enumerate(pairs_of(edges))}
    return edges[list(_INFORMATION.values())].to_numpy(float)[[row_of[pair] for pair in pairs]]


def contacts(edges):
    """Whether each PF00072 edge between residues over 4 positions apart is under 8 angstroms."""
    distances = _read("PF00072.distances.csv.gz").set_index(["x", "y"]).angstrom
    distant = [(x, y) for x, y in pairs_of(edges) if int(y[1:]) - int(x[1:]) > 4]
    return distances[distant].to_numpy() < 8

"""Graphs with known edges, for the tests of figures and reports."""

import numpy as np
import pandas as pd

import causalwire as cw
from causalwire.graph import BIDIRECTED, DIRECTED, EDGE_COLUMNS, UNDIRECTED

AWKWARD = ("</script>", "=SUM(A1)", 'a"b', "__proto__", "NF-κB", "$x^$ <!-- &amp;", "alone")
ACTIVATION, REPRESSION = "#d55e00", "#0072b2"
GAINED, LOST, CHANGED = "#009e73", "#882255", "#e69f00"


def graph_of(variables, pairs, datasets=(), engine=None, **given):
    """A graph whose edges are best first. Columns that are left out are plain."""
    count = len(pairs)
    sources, targets = np.reshape(pairs, (count, 2)).T
    columns = {
        "source": sources,
        "target": targets,
        "score": np.arange(count, 0, -1),
        **{name: np.ones(count) for name in ("kind", "lag", "sign", "weight", "confidence")},
        "selected": np.ones(count),
    } | given
    typed = {name: np.array(each, EDGE_COLUMNS.get(name)) for name, each in columns.items()}
    notes = [cw.Note("EXAMPLE", f"Set {variables[0]} aside.")]
    engine = engine or cw.Granger(lags=1)
    return cw.Graph(tuple(variables), typed, notes, engine, cw.Options(), datasets=datasets)


def courses(variables, seed=0, steps=12):
    values = np.random.default_rng(seed).normal(size=(2 * steps, len(variables)))
    frame = pd.DataFrame(values, columns=list(variables))
    return cw.Dataset(frame.assign(Time=[*range(steps)] * 2, Series=np.repeat(["r1", "r2"], steps)))


def awkward_graph():
    """Every kind of edge, one reciprocal pair and one rejected pair, between awkward names."""
    return graph_of(
        AWKWARD,
        [(0, 1), (1, 2), (2, 1), (2, 3), (3, 4), (4, 5), (5, 0)],
        (courses(AWKWARD),),
        kind=[DIRECTED] * 4 + [UNDIRECTED, BIDIRECTED, DIRECTED],
        sign=[1, -1, 1, 1, 0, 1, -1],
        weight=[0.2, 0.8, 0.5, 0.7, 0.1, 0.3, 0.05],
        confidence=[0.99, 0.98, 0.9, 0.8, 0.7, 0.6, 0.1],
        selected=[True] * 6 + [False],
        p_value=[1e-300, 1e-9, np.nan, 0.002, np.inf, 0.03, 0.5],
    )


def comparison():
    return graph_of(
        "abcd",
        [(0, 1), (1, 2), (2, 3)],
        (courses("abcd"), courses("dcba", seed=1)),
        change=["gained", "lost", "changed"],
        sign=[1, 1, -1],
        weight=[0.7, 0.6, 0.5],
        weight_a=[0.0, -0.6, 0.9],
        weight_b=[0.7, 0.0, 0.4],
    )


def random_graph(variable_count, pair_count, selected_count):
    """A few regulators have most of the edges, as in a cell."""
    rng = np.random.default_rng(0)
    sources = (variable_count * rng.random(2 * pair_count) ** 4).astype(int)
    targets = (sources + rng.integers(1, variable_count, len(sources))) % variable_count
    firsts = np.sort(np.unique(sources * variable_count + targets, return_index=True)[1])
    pairs = np.column_stack([sources, targets])[firsts[:pair_count]]
    names = [f"gene{index}" for index in range(variable_count)]
    return graph_of(
        names, pairs, (courses(names),), selected=np.arange(pair_count) < selected_count
    )

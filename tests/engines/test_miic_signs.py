"""MIIC's partial correlations, against the formula and the R package's results."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from causalwire_server.engines.miic.signs import partial_correlations
from causalwire_server.engines.miic.table import NO_NODE, table_of
from tests.reference import reference_data


def correlations(columns, pairs, given, is_ordered=None):
    everything = np.ones(len(columns), bool)
    table = table_of(np.array(columns, float), everything, None, 1.0)
    is_ordered = everything if is_ordered is None else np.array(is_ordered)
    padded = np.full((len(given), len(columns)), NO_NODE)
    for row, nodes in zip(padded, given, strict=True):
        row[: len(nodes)] = nodes
    return partial_correlations(table, is_ordered, np.array(pairs, int).reshape(-1, 2), padded)


def test_they_follow_the_formula_with_ties_and_holes():
    rng = np.random.default_rng(0)
    columns = (rng.normal(size=(6, 6)) @ rng.normal(size=(6, 300))).round()
    columns[1, rng.random(300) < 0.3] = np.nan
    groups = [[0, 2, 3], [5, 3, 4, 0], [0, 1, 2], [2, 4, 1, 5]]
    expected = []
    for nodes in groups:
        complete = columns[nodes][:, ~np.isnan(columns[nodes]).any(axis=0)]
        precision = np.linalg.inv(spearmanr(complete, axis=1).statistic)
        expected.append(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    pairs, given = [nodes[:2] for nodes in groups], [nodes[2:] for nodes in groups]
    assert_allclose(correlations(columns, pairs, given), expected)


def test_a_node_without_order_leaves_none():
    columns = np.random.default_rng(1).normal(size=(3, 50))
    found = correlations(columns, [(0, 1), (0, 2), (0, 1)], [[], [], [2]], [True, True, False])
    assert_allclose(found, [spearmanr(*columns[:2]).statistic, np.nan, np.nan])


def test_singular_cases_have_none_but_a_perfect_pair_has_one():
    x, y, z = np.random.default_rng(2).normal(size=(3, 50))
    columns = [x, y, z, -x, np.ones(50), np.where(x > 0, y, np.nan), np.where(x < 0, y, np.nan)]
    pairs = [(0, 3), (0, 1), (1, 2), (0, 4), (5, 6)]
    assert_allclose(correlations(columns, pairs, [[], [3], [0, 3], [], []]), [-1, *[np.nan] * 4])


def test_no_pairs_give_no_correlations():
    assert correlations(np.eye(3), [], []).shape == (0,)


@pytest.mark.parametrize(
    "run", ["hemato", "hamey_lmpp", "ohno", "clgaussian_test", "gaussian40", "nonlinear100"]
)
def test_they_are_the_reference_s(run):
    frame = pd.read_csv(reference_data("miic", f"{run}.csv.gz"))
    edges = pd.read_csv(reference_data("miic", f"{run}.miic.tsv"), sep="\t")
    if run == "ohno":
        orders = pd.read_csv(reference_data("miic", "ohno.state_order.csv"), index_col=0)
        for name, levels in orders.levels_increasing_order.items():
            if not pd.api.types.is_numeric_dtype(frame[name]):
                frame[name] = frame[name].map(levels.split(",").index, na_action="ignore")
    is_ordered = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    columns = [frame[name].rank(method="dense") for name in frame]
    index_of = frame.columns.get_indexer
    pairs = np.column_stack([index_of(edges.x), index_of(edges.y)])
    given = [[] if pd.isna(names) else index_of(names.split(",")).tolist() for names in edges.ai]
    found = correlations(columns, pairs, given, is_ordered)
    assert_allclose(found, edges.partial_correlation, rtol=0, atol=1e-9)

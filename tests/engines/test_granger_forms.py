"""Pairwise and kernel Granger."""

import numpy as np
import pytest
from statsmodels.tsa.stattools import grangercausalitytests

import causalwire as cw
from benchmarks import systems
from benchmarks.systems import autoregression, coefficients_of, found_edges, true_edges

PAIRWISE, KERNEL = cw.Granger(method="pairwise"), cw.Granger(method="kernel")


@pytest.mark.parametrize("lags", [1, 3])
def test_pairwise_statistics_match_statsmodels(lags):
    rng = np.random.default_rng(0)
    values = autoregression(rng, systems.sparse_network(rng, 4, 2), 200)
    edges = cw.infer(values, cw.Granger(lags, "pairwise", textbook=True), all_pairs=True).edges
    for edge in edges.itertuples():
        pair = values[:, [int(edge.target[1:]), int(edge.source[1:])]]
        f, p, *_ = grangercausalitytests(pair, [lags])[lags][0]["ssr_ftest"]
        assert (edge.f_statistic, edge.p_value) == pytest.approx((f, p), rel=1e-7)


def test_pairwise_includes_indirect_links_and_says_so():
    chain = coefficients_of([(0, 1, 1, 0.8), (1, 2, 1, 0.8)])
    values = autoregression(np.random.default_rng(0), chain, 500)
    graph = cw.infer(values, cw.Granger(2, "pairwise"))
    assert found_edges(graph) == true_edges(chain) | {("x0", "x2")}
    assert any("indirect links" in note for note in graph.notes)


def test_pairwise_takes_more_variables_than_rows():
    values = np.random.default_rng(0).normal(size=(40, 200))
    values[1:, 1] += 2 * values[:-1, 0]
    assert found_edges(cw.infer(values, PAIRWISE)) == {("x0", "x1")}


def test_kernel_recovers_the_nonlinear_toy_model():
    runs = [systems.nonlinear_toy(np.random.default_rng(seed), 1000) for seed in range(10)]
    found = [(found_edges(cw.infer(values, KERNEL)), truth) for values, truth in runs]
    assert all(edges >= truth for edges, truth in found)
    assert sum(edges == truth for edges, truth in found) >= 6


def test_kernel_says_how_many_rows_it_needs():
    with pytest.raises(cw.InvalidInput, match="at least 243"):
        cw.infer(np.random.default_rng(0).normal(size=(40, 60)), KERNEL)


def test_kernel_finds_lines_with_their_sign_and_bells_with_their_lag():
    values = np.random.default_rng(0).normal(size=(800, 4))
    values[:, 3] = values[:, 3] > 0
    values[3:, 1] += 2 * systems.bump(values[:-3, 0])
    values[1:, 2] -= 1.5 * values[:-1, 3]
    edges = cw.infer(values, KERNEL, fdr=0.01).edges
    found = set(edges[["source", "target", "lag", "sign"]].itertuples(index=False))
    assert found == {("x0", "x1", 3, 0), ("x3", "x2", 1, -1)}


@pytest.mark.parametrize("engine", [PAIRWISE, KERNEL], ids=lambda engine: engine.method)
@pytest.mark.parametrize("kind", systems.UNRELATED)
def test_unrelated_series_rarely_give_an_edge(kind, engine):
    runs = [systems.UNRELATED[kind](np.random.default_rng(seed)) for seed in range(60)]
    assert np.mean([cw.infer(data, engine).edge_count > 0 for data in runs]) <= 0.1

"""Lasso and elastic-net Granger: their coefficients, their confidences and their inputs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet
from sklearn.preprocessing import scale

import causalwire as cw
from benchmarks.systems import (
    UNRELATED,
    autoregression,
    f1,
    found_edges,
    sparse_network,
    true_edges,
)
from causalwire_server.engines.granger.sparse import design

LASSO = cw.Granger(method="lasso")
each_method = pytest.mark.parametrize("method", ["lasso", "elastic-net"])


def simulated(seed, size, steps, **network):
    rng = np.random.default_rng(seed)
    coefficients = sparse_network(rng, size, **network)
    return autoregression(rng, coefficients, steps), true_edges(coefficients)


@each_method
@pytest.mark.parametrize("penalty", [0.05, None])
@pytest.mark.parametrize(("size", "steps"), [(6, 200), (30, 25)])
def test_coefficients_match_scikit_learn(method, penalty, size, steps):
    values, _ = simulated(0, size, steps, lags=2)
    engine = cw.Granger(2, method, textbook=True, penalty=penalty)
    edges = cw.infer(values, engine, all_pairs=True).edges
    past = scale(np.hstack([values[1:-1], values[:-2]]))
    l1_ratio = 1 if method == "lasso" else 0.5
    assert edges.coefficient.any()
    assert penalty is None or (edges.penalty == penalty).all()
    for target in range(6):
        into = edges[edges.target == f"x{target}"]
        model = ElasticNet(into.penalty.iloc[0], l1_ratio=l1_ratio, tol=1e-12, max_iter=10**5)
        expected = model.fit(past, scale(values[2:, target])).coef_.reshape(2, size)
        sources = [int(name[1:]) for name in into.source]
        np.testing.assert_allclose(into.coefficient, expected[into.lag - 1, sources], atol=1e-5)


@each_method
def test_a_network_and_its_lags_are_recovered_without_ties(method):
    values, truth = simulated(1, 10, 600, lags=3)
    graph = cw.infer(values, cw.Granger(method=method), all_pairs=True)
    assert graph.engine.lags == 3
    assert f1(found_edges(graph), truth) > 0.9
    assert graph.edges.score.is_unique


@each_method
def test_more_variables_than_samples(method):
    values, truth = simulated(0, 90, 80, lags=2, parents=1, weights=(0.6, 0.8))
    graph = cw.infer(values, cw.Granger(method=method))
    assert graph.engine.lags == 2
    assert f1(found_edges(graph), truth) > 0.8


@pytest.mark.parametrize("penalty", [None, 0.02])
def test_few_edges_are_false_on_short_series(penalty):
    shares = []
    for seed in range(30):
        values, truth = simulated(seed, 10, 40)
        found = found_edges(cw.infer(values, cw.Granger(1, "lasso", penalty=penalty)))
        shares.append(len(found - truth) / max(len(found), 1))
    assert np.mean(shares) < 0.1


def test_unrelated_series_seldom_give_an_edge():
    rng = np.random.default_rng(0)
    runs = [make(rng) for make in UNRELATED.values() for _ in range(10)]
    assert np.mean([not cw.infer(data, LASSO).edges.empty for data in runs]) <= 0.1


def test_units_column_order_and_the_gram_matrix_do_not_matter(monkeypatch):
    frame = pd.DataFrame(simulated(0, 5, 200)[0], columns=list("abcde"))
    frame.iloc[[5, 80], [1, 3]] = np.nan
    expected = cw.infer(frame, LASSO, all_pairs=True).edges
    monkeypatch.setattr(design, "_WIDEST_GRAM", 0)
    other = (frame * [1e-9, 1e9, 1, 1, 1] + [0, 0, 100, 0, 0])[list("dbeac")]
    pd.testing.assert_frame_equal(cw.infer(other, LASSO, all_pairs=True).edges, expected, rtol=1e-4)


def test_holes_and_a_target_that_is_no_regulator():
    scores = []
    for seed in range(8):
        (values, truth), rng = simulated(seed, 8, 500), np.random.default_rng(100 + seed)
        frame = pd.DataFrame(values).add_prefix("x")
        regulators = list(frame)
        frame["echo"] = np.roll(frame.x0, 1) + rng.normal(size=500)
        graph = cw.infer(frame.mask(rng.random(frame.shape) < 0.05), LASSO, regulators=regulators)
        scores.append(f1(found_edges(graph), truth | {("x0", "echo")}))
    assert np.mean(scores) > 0.95


@each_method
def test_a_multiple_shares_the_edges_of_its_original(method):
    cause, noise = np.random.default_rng(0).normal(size=(2, 200))
    frame = pd.DataFrame({"a": cause, "twin": -2 * cause, "b": np.roll(cause, 1) + noise})
    assert found_edges(cw.infer(frame, cw.Granger(method=method))) == {("a", "b"), ("twin", "b")}


def test_refusals_name_the_remedy():
    frame = pd.DataFrame(simulated(0, 3, 100)[0], columns=list("abc"))
    with pytest.raises(cw.InvalidInput, match="fewer lags") as refusal:
        cw.infer(frame.head(8), cw.Granger(7, "lasso"))
    assert refusal.value.reason == "TOO_FEW_POINTS"
    with pytest.raises(cw.InvalidInput, match=r"'copy' is an exact function of the past of 'b'"):
        cw.infer(frame.assign(copy=frame.b.shift(1)).dropna(), LASSO)

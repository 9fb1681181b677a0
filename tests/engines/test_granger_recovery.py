"""Known graphs come back, and unrelated series give none."""

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks import systems
from benchmarks.systems import autoregression, f1, found_edges, sparse_network, true_edges
from tests.reference import reference_data


def codes(graph):
    return {note.code for note in graph.notes}


@pytest.mark.parametrize(
    ("terms", "order"), [(systems.BACCALA_SAMESHIMA, 3), (systems.SCHELTER, 4)]
)
def test_the_published_models_with_their_signs_and_lags(terms, order):
    coefficients = systems.coefficients_of(terms)
    graph = cw.infer(autoregression(np.random.default_rng(0), coefficients, 5000), cw.Granger())
    assert graph.engine.lags == order
    assert set(graph.edges[["source", "target", "lag", "sign"]].itertuples(index=False)) == {
        (f"x{source}", f"x{target}", lag, np.sign(weight))
        for source, target, lag, weight in terms
        if source != target
    }


@pytest.mark.parametrize("kind", systems.UNRELATED)
def test_unrelated_series_rarely_give_an_edge(kind):
    runs = [systems.UNRELATED[kind](np.random.default_rng(seed)) for seed in range(200)]
    assert np.mean([cw.infer(data, cw.Granger()).edge_count > 0 for data in runs]) <= 0.1


def test_the_textbook_test_is_fooled_by_random_walks_and_says_so():
    runs = [systems.UNRELATED["random walks"](np.random.default_rng(seed)) for seed in range(30)]
    graphs = [cw.infer(data, cw.Granger(textbook=True)) for data in runs]
    assert np.mean([graph.edge_count > 0 for graph in graphs]) > 0.3
    assert all("UNIT_ROOT" in codes(graph) for graph in graphs)


def with_holes(rng, values):
    return np.where(rng.random(values.shape) < 0.1, np.nan, values)


def with_trends(rng, values):
    return values + np.arange(len(values))[:, None] * rng.normal(0, 0.1, 10)


def with_lost_time_points(rng, values):
    return (
        pd.DataFrame(values).add_prefix("x").assign(Time=np.arange(300)).sample(270, random_state=0)
    )


def with_level_shifts(rng, values):
    return values + 8 * (np.arange(300)[:, None] > rng.integers(50, 250, 10))


def with_one_loud_series(rng, values):
    return [values[:100] * 10, values[100:200], values[200:]]


@pytest.mark.parametrize(
    "spoil",
    [None, with_holes, with_trends, with_lost_time_points, with_level_shifts, with_one_loud_series],
)
def test_sparse_networks(spoil):
    scores = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        coefficients = sparse_network(rng, 10)
        values = autoregression(rng, coefficients, 300)
        graph = cw.infer(spoil(rng, values) if spoil else values, cw.Granger())
        scores.append(f1(found_edges(graph), true_edges(coefficients)))
    assert np.mean(scores) >= 0.93


def test_heavy_tails_and_holes_make_no_indirect_edge_in_long_series():
    rng = np.random.default_rng(1)
    chain = systems.coefficients_of([(0, 1, 1, 0.9), (1, 2, 1, 0.9), (1, 3, 2, 0.9)])
    values = autoregression(rng, chain, 8000, noise=lambda size: rng.standard_t(3, size))
    graph = cw.infer(with_holes(rng, values), cw.Granger(), fdr=0.01)
    assert found_edges(graph) == true_edges(chain)
    assert {"HEAVY_TAILS", "MISSING_VALUES"} <= codes(graph)


def test_a_lone_long_delay_is_found_among_many_variables():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 30))
    values[7:, 1] += 0.4 * values[:-7, 0]
    best = cw.infer(values, cw.Granger()).edges.iloc[0]
    assert (best.source, best.target, best.lag) == ("x0", "x1", 7)


def test_irregular_times_are_resampled_without_reversing_the_edge():
    rng = np.random.default_rng(0)
    fine = systems.coefficients_of([(0, 0, 1, 0.9), (0, 1, 1, 0.2), (1, 1, 1, 0.9)])
    values = autoregression(rng, fine, 6000)
    times = np.sort(rng.choice(6000, 1000, replace=False))
    graph = cw.infer(pd.DataFrame(values[times]).add_prefix("x").assign(Time=times), cw.Granger())
    assert found_edges(graph) == {("x0", "x1")}
    assert "UNEVEN_SAMPLING" in codes(graph)


def test_residual_diagnostics():
    rng = np.random.default_rng(0)
    values = autoregression(rng, systems.coefficients_of([(0, 0, 3, 0.7), (2, 2, 1, 0.1)]), 500)
    values[:, 2] += values[:, 1]
    found = codes(cw.infer(values, cw.Granger(lags=1)))
    assert {"RESIDUAL_AUTOCORRELATION", "RESIDUAL_CORRELATION"} <= found
    assert codes(cw.infer(rng.normal(size=(500, 3)), cw.Granger(lags=1))) == {"NO_EDGES"}


@pytest.mark.parametrize(
    ("path", "pair_count"),
    [
        ("irma/cantone_switchon_timeseries.tsv", 20),
        ("irma/cantone_switchoff_timeseries.tsv", 20),
        ("tcell/tcell34.tsv", 58 * 57),
        ("dream4/insilico_size10_1_timeseries.tsv", 90),
    ],
)
def test_real_data_give_a_finite_score_for_every_pair(path, pair_count):
    edges = cw.infer(cw.read(reference_data(path)), cw.Granger(), all_pairs=True).edges
    assert len(edges) == pair_count
    assert np.isfinite(edges.select_dtypes("number")).all(axis=None)

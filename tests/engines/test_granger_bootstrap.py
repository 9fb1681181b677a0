"""Bootstrap intervals: their coverage, their repeatability and their limits."""

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks.coverage import SPARSE, coverage, edges_of, series
from tests.engines.test_granger_spectral import AWKWARD, baccala
from tests.service.test_calls import assert_same_graph

ENGINE = cw.Granger(lags=3, bootstrap=40)


def test_intervals_cover_real_and_absent_edges():
    for share in coverage(SPARSE, series(200), range(20), draws=80):
        assert 0.9 <= share <= 0.98


def test_the_seed_matters_and_the_order_of_columns_does_not():
    data = baccala(300).rename_axis("time").reset_index()
    first, reversed_, reseeded = (
        edges_of(table, ENGINE, seed)[["ci_low", "ci_high"]]
        for table, seed in [(data, 0), (data.iloc[:, ::-1], 0), (data, 1)]
    )
    pd.testing.assert_frame_equal(first, reversed_, atol=1e-6)
    assert not np.allclose(first, reseeded)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("options", [{}, {"regulators": ["x0", "x3"], "targets": ["x1", "x3"]}])
def test_awkward_data_get_proper_intervals(kind, options):
    values = np.asarray(AWKWARD[kind](baccala(200)))
    edges = cw.infer(values, ENGINE, all_pairs=True, **options).edges
    assert np.isfinite(edges.ci_high).all()
    assert ((edges.ci_low >= 0) & (edges.ci_low < edges.ci_high)).all()


def test_an_explosive_fit_is_damped_with_a_note():
    values = np.random.default_rng(0).normal(size=(150, 3))
    values[:, 0] += 1.05 ** np.arange(150)
    graph = cw.infer(values, cw.Granger(lags=1, textbook=True, bootstrap=40), all_pairs=True)
    assert "UNSTABLE_MODEL" in {note.code for note in graph.notes}
    assert np.isfinite(graph.edges[["ci_low", "ci_high"]]).all(axis=None)


def test_too_few_and_too_many_draws_are_refused():
    values = np.random.default_rng(0).normal(size=(100, 30))
    with pytest.raises(cw.InvalidInput, match="at least 40"):
        cw.infer(values, cw.Granger(bootstrap=10))
    with pytest.raises(cw.LimitExceeded, match="pairs may be up to 5,000,000"):
        cw.infer(values, cw.Granger(bootstrap=10_000))


def test_a_server_with_other_threads_gives_the_same_answer(server_address):
    values, engine = baccala(300).to_numpy().copy(), cw.Granger(bootstrap=120, frequencies=16)
    with cw.Client(server_address) as client:
        assert_same_graph(client.infer(values, engine), cw.infer(values, engine))

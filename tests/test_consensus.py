import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks.systems import UNRELATED, autoregression, found_edges, sparse_network

VOTERS = {"granger": cw.Granger(), "lasso": cw.Granger(method="lasso"), "dbn": cw.DBN()}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    values = autoregression(rng, sparse_network(rng, 6, weights=(0.15, 0.5)), 200)
    return pd.DataFrame(values, columns=list("fbdace"))


def by_pair(data, engine):
    return cw.infer(data, engine, all_pairs=True).edges.set_index(["source", "target"]).sort_index()


def test_each_engine_votes_as_it_would_alone(frame):
    edges = by_pair(frame, cw.Consensus(list(VOTERS)))
    for label, engine in VOTERS.items():
        alone = by_pair(frame, engine)
        np.testing.assert_allclose(edges[f"{label}_confidence"], alone.confidence)
        assert edges[f"{label}_selected"].equals(alone.selected)
    assert (edges.votes == edges.filter(like="_selected").sum(axis=1)).all()
    assert edges.selected.any()
    assert edges.selected.equals(edges.votes >= 2)
    np.testing.assert_allclose(edges.confidence, edges.filter(like="_confidence").median(axis=1))


def test_disputes_are_listed_and_a_tie_is_not_selected():
    values = np.random.default_rng(0).normal(size=(600, 3))
    for link in (0, 1):
        values[1:, link + 1] += values[:-1, link]
    graph = cw.infer(values, cw.Consensus([cw.Granger(2), cw.Granger(2, "pairwise")]))
    assert list(graph.edges.agreement) == ["unanimous"] * 2
    disputed = graph.table("disputed")[["source", "target", "agreement", "pairwise_selected"]]
    assert disputed.to_numpy().tolist() == [["x0", "x2", "minority", True]]
    assert any("x0 -> x2" in note for note in graph.notes if note.code == "ENGINES_DISAGREE")


def test_the_order_of_columns_does_not_matter(frame):
    first, second = (cw.infer(data, cw.Consensus()) for data in (frame, frame[list("abcdef")]))
    assert found_edges(first) == found_edges(second)
    assert first.engine.engines[-1].temporal


def test_an_engine_that_refuses_is_skipped_if_two_remain(frame):
    greedy = cw.Granger(lags=150)
    graph = cw.infer(frame, cw.Consensus([greedy, "lasso", "dbn"]))
    assert [note[:8] for note in graph.notes if note.code == "ENGINE_SKIPPED"] == ["granger:"]
    with pytest.raises(cw.InvalidInput, match="needs two engines"):
        cw.infer(frame, cw.Consensus([greedy, "dbn"]))


def test_an_edge_without_an_arrow_has_no_vote():
    values = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=1)
    graph = cw.infer(values, cw.Consensus(["miic", cw.MIIC(complexity="mdl")]))
    assert graph.edges.empty
    assert any(note.startswith("miic_2: Gave no vote to 1") for note in graph.notes)


def test_unrelated_series_seldom_give_an_edge():
    runs = [
        cw.infer(make(np.random.default_rng(0)), cw.Consensus())
        for make in list(UNRELATED.values())[:10]
    ]
    assert np.mean([graph.edge_count > 0 for graph in runs]) <= 0.1


@pytest.mark.parametrize(
    "engines",
    ["dbn", ["dbn"], ["dbn", "ridge"], ["dbn", cw.Auto()], ["lasso", cw.DBN(parameters=True)]],
)
def test_bad_lists_of_engines_are_refused(engines):
    with pytest.raises(cw.InvalidInput):
        cw.Consensus(engines)


def test_it_travels_on_the_wire_and_through_json(frame, server_address, tmp_path):
    engine = cw.Consensus(["lasso", cw.DBN(lags=1), "miic"])
    here = cw.infer(frame, engine, all_pairs=True, resamples=2)
    here.save(tmp_path / "graph.json")
    with cw.Client(server_address) as client:
        remote = client.infer(frame, engine, all_pairs=True, resamples=2)
    for graph in (remote, cw.Graph.load(tmp_path / "graph.json")):
        assert (graph.engine, graph.notes) == (here.engine, here.notes)
        pd.testing.assert_frame_equal(graph.edges, here.edges)
        assert graph.table("disputed").to_dict() == here.table("disputed").to_dict()

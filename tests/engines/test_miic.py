"""MIIC through the public interface: its options, its outputs and time series."""

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks import systems
from benchmarks.systems import found_edges


def binary_network(rows=4000, seed=0):
    """a -> c <- b, and c -> d -> e."""
    rng = np.random.default_rng(seed)

    def noisy(values):
        return values ^ (rng.random(rows) < 0.1)

    a, b = rng.random((2, rows)) < 0.4
    c = noisy(a | b)
    d = noisy(~c)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": noisy(d)}).astype(int)


def marks(graph):
    arrows = {"directed": ">", "undirected": "-", "bidirected": "="}
    edges = graph.edges[graph.edges.selected]
    return set(edges.source + edges.kind.map(arrows) + edges.target)


def by_pair(graph):
    return graph.edges.set_index(graph.edges.source + graph.edges.target)


def codes(graph):
    return {note.code for note in graph.notes}


def test_a_collider_its_consequences_and_every_output():
    graph = cw.infer(binary_network(), cw.MIIC(), all_pairs=True)
    edges = by_pair(graph)
    assert len(edges) == 10
    assert marks(graph) == {"a>c", "b>c", "c-d", "d-e"}
    assert edges.cause["ac"] == "putative"
    # c is no collider towards d, but nothing shows a head at d unless orientations propagate.
    assert (edges.head_at_source["cd"] < 0.01, edges.head_at_target["cd"]) == (True, 0.5)
    assert (edges.sign["ac"], edges.sign["cd"]) == (1, -1)
    assert edges.partial_correlation["cd"] == pytest.approx(binary_network().corr().c.d)
    assert edges.head_at_target["ac"] > 0.99
    assert (edges.contributors["ad"], edges.contributors["ab"]) == ("c", "")
    assert (
        edges.confidence[edges.selected].min()
        > 0.95
        > 0.05
        > edges.confidence[~edges.selected].max()
    )
    triples = graph.table("triples").set_index(["x", "middle", "y"]).three_point_information
    assert triples["a", "c", "b"] < 0 < triples["a", "c", "d"]
    assert graph.table("autocorrelation").autocorrelation[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"latent": "none", "propagate": True}, {"a>c", "b>c", "c>d", "d>e"}),
        ({"orient": False}, {"a-c", "b-c", "c-d", "d-e"}),
        ({"complexity": "mdl", "consistency": "orientation"}, {"a>c", "b>c", "c-d", "d-e"}),
        ({"consistency": "skeleton", "latent": "full"}, {"a>c", "b>c", "c-d", "d-e"}),
        ({"consequences": ["e"]}, {"a>c", "b>c", "c-d", "d>e"}),
    ],
)
def test_options(settings, expected):
    assert marks(cw.infer(binary_network(), cw.MIIC(**settings))) == expected


def test_a_contextual_variable_is_a_genuine_cause():
    edges = by_pair(cw.infer(binary_network(), cw.MIIC(contextual=["a"])))
    assert (edges.cause["ac"], edges.head_at_source["ac"]) == ("genuine", 0)


def test_a_hidden_common_cause_is_bidirected():
    rng = np.random.default_rng(0)
    a, hidden, d = rng.random((3, 8000)) < 0.4
    frame = pd.DataFrame({"a": a, "b": a | hidden, "c": hidden | d, "d": d}) ^ (
        rng.random((8000, 4)) < 0.05
    )
    assert marks(cw.infer(frame, cw.MIIC())) == {"a>b", "b=c", "d>c"}


def test_excluded_edges_and_regulators():
    frame = binary_network()
    assert {"ac", "ca"}.isdisjoint(
        by_pair(cw.infer(frame, cw.MIIC(), forbidden=[("c", "a")], all_pairs=True)).index
    )
    assert marks(cw.infer(frame, cw.MIIC(), regulators=["d"], targets=["c", "e"])) == {"d>c", "d>e"}


def test_weights_are_an_effective_size_row_by_row():
    frame = binary_network()
    weighted = cw.infer(frame.assign(w=0.25), cw.MIIC(weights="w"))
    effective = cw.infer(frame, cw.MIIC(effective_samples=1000))
    pd.testing.assert_frame_equal(weighted.edges, effective.edges)
    assert effective.edges.information[0] == pytest.approx(
        cw.infer(frame, cw.MIIC()).edges.information[0] / 4
    )
    with pytest.raises(cw.InvalidInput, match="from 0 to 1"):
        cw.infer(frame.assign(w=2.0), cw.MIIC(weights="w"))


def test_correlated_rows_are_noted_and_discounted_only_on_request():
    repeated = binary_network(400).loc[np.arange(400).repeat(10)].reset_index(drop=True)
    plain = cw.infer(repeated, cw.MIIC())
    discounted = cw.infer(repeated, cw.MIIC(estimate_effective_samples=True))
    assert "CORRELATED_ROWS" in codes(plain)
    assert discounted.edges.information.max() < plain.edges.information.max() / 10


def test_the_confidence_cut_removes_only_weak_edges():
    rng = np.random.default_rng(1)
    frame = binary_network(500).join(pd.DataFrame(rng.integers(2, size=(500, 40))).add_prefix("n"))
    plain, cut = (cw.infer(frame, cw.MIIC(shuffles=count)).edges for count in (0, 50))
    assert 4 <= len(cut) < len(plain)
    assert cut.randomisation_ratio.max() <= 0.01


@pytest.mark.parametrize(
    "identifiers", [[f"cell {i}" for i in range(4000)], 7 * np.arange(4000)[::-1]]
)
def test_identifiers_are_set_aside(identifiers):
    graph = cw.infer(binary_network().assign(tag=identifiers), cw.MIIC())
    assert any("Set aside 'tag'" in note for note in graph.notes)
    assert marks(graph) == marks(cw.infer(binary_network(), cw.MIIC()))


def test_ranks_are_no_identifiers():
    frame = mixed_table().dropna().reset_index(drop=True)
    assert marks(cw.infer(frame.assign(y=frame.y.rank()), cw.MIIC())) == marks(
        cw.infer(frame, cw.MIIC())
    )


def test_many_levels_make_no_link_by_chance():
    a, b = np.random.default_rng(0).integers(200, size=(2, 1000))
    frame = pd.DataFrame({"a": a, "b": b, "c": a // 2}).map("level {}".format)
    assert marks(cw.infer(frame, cw.MIIC())) == {"a-c"}


def test_rows_of_no_weight_are_as_if_absent():
    frame = mixed_table().assign(w=np.arange(1500) % 2)
    weighted, halved = (
        cw.infer(data, cw.MIIC(weights="w")) for data in (frame, frame[1::2].assign(w=1))
    )
    pd.testing.assert_frame_equal(weighted.edges, halved.edges)


@pytest.mark.parametrize(
    "settings",
    [
        {"temporal": False, "lag_step": 5},
        {"contextual": ["a"], "consequences": ["a"]},
        {"contextual": list("abcde"), "temporal": True},
    ],
)
def test_options_that_contradict_each_other_are_refused(settings):
    with pytest.raises(cw.InvalidInput):
        cw.infer(binary_network(100), cw.MIIC(**settings))


def mixed_table():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=1500), rng.integers(3, size=1500)
    y = x**2 + 2 * (group == 1) + rng.normal(0, 0.5, 1500)
    frame = pd.DataFrame(
        {"x": x, "g": np.array(["u", "v", "w"])[group], "y": y, "z": y + rng.normal(size=1500)}
    )
    return frame.mask(rng.random(frame.shape) < 0.03)


def test_mixed_data_with_holes_depend_on_ranks_and_names_alone():
    frame = mixed_table()
    graph = cw.infer(frame, cw.MIIC())
    assert marks(graph) == {"x>y", "g>y", "y-z"}
    assert by_pair(graph).sign["gy"] == 0
    changed = frame.assign(x=np.exp(frame.x), z=1e12 * frame.z)[["z", "y", "g", "x"]]
    pd.testing.assert_frame_equal(graph.edges, cw.infer(changed, cw.MIIC()).edges)


def test_a_server_gives_the_same_graph(server_address):
    with cw.Client(server_address) as client:
        remote = client.infer(mixed_table(), cw.MIIC(), all_pairs=True)
    local = cw.infer(mixed_table(), cw.MIIC(), all_pairs=True)
    pd.testing.assert_frame_equal(remote.edges, local.edges)
    pd.testing.assert_frame_equal(remote.table("triples"), local.table("triples"))


def test_the_linear_toy_model_with_its_lags():
    coefficients = systems.coefficients_of(systems.BACCALA_SAMESHIMA)
    values = systems.autoregression(np.random.default_rng(0), coefficients, 2000)
    graph = cw.infer(pd.DataFrame(values).add_prefix("x").assign(Time=range(2000)), cw.MIIC())
    assert found_edges(graph) == systems.true_edges(coefficients)
    assert by_pair(graph).lag[["x0x1", "x0x2", "x3x4"]].tolist() == [2, 3, 1]
    lagged = graph.table("lagged_edges")
    assert ((lagged.source == "x0") & (lagged.target == "x0")).any()


def test_the_nonlinear_toy_model_from_several_series():
    rng = np.random.default_rng(0)
    series, truths = zip(*(systems.nonlinear_toy(rng, 500) for _ in range(4)), strict=True)
    assert found_edges(cw.infer(np.stack(series), cw.MIIC())) == truths[0]


def test_time_series_depend_on_ranks_alone_and_one_lag_is_one_step():
    chain = systems.coefficients_of([(0, 0, 1, 0.5), (0, 1, 1, 0.9), (1, 2, 1, -0.9)])
    values = systems.autoregression(np.random.default_rng(0), chain, 400)
    plain, skewed = (cw.infer(data, cw.MIIC(lags=1)) for data in (values, np.exp(3 * values)))
    assert found_edges(plain) == systems.true_edges(chain)
    pd.testing.assert_frame_equal(plain.edges, skewed.edges)


def test_an_edge_within_a_step():
    values = np.random.default_rng(0).normal(size=(800, 3))
    values[1:, 1] += values[:-1, 0]
    values[:, 2] += values[:, 1]
    edges = by_pair(cw.infer(values, cw.MIIC(temporal=True)))
    assert edges.lag.to_dict() == {"x0x1": 1, "x1x2": 0}


@pytest.mark.parametrize("kind", systems.UNRELATED)
def test_unrelated_series_rarely_give_an_edge(kind):
    runs = [systems.UNRELATED[kind](np.random.default_rng(seed)) for seed in range(10)]
    assert sum(cw.infer(data, cw.MIIC(temporal=True)).edge_count > 0 for data in runs) <= 1


@pytest.mark.parametrize("seed", range(60))
def test_any_small_table_is_answered_in_finite_numbers_or_refused(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(3, 90), 4)).cumsum(axis=1).round(rng.choice([0, 6]))
    values[rng.random(values.shape) < rng.choice([0, 0.05, 0.6])] = np.nan
    engine = cw.MIIC(
        temporal=bool(seed % 2),
        contextual=["x0"] if seed % 3 == 0 else None,
        consistency=rng.choice(["none", "orientation"]),
        shuffles=rng.choice([0, 3]),
    )
    try:
        graph = cw.infer(
            values, engine, all_pairs=True, regulators=None if seed % 5 else ["x0", "x1"]
        )
    except cw.InvalidInput:
        return
    assert np.isfinite(graph.edges.select_dtypes("number")).all(axis=None)

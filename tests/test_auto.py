"""Which engine `Auto` chooses, and why."""

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks import systems
from benchmarks.systems import autoregression, found_edges, sparse_network


def table(values):
    return pd.DataFrame(values).add_prefix("x")


def why(graph):
    return next(note for note in graph.notes if note.code == "ENGINE_CHOSEN")


@pytest.mark.parametrize(
    ("shape", "engine", "reason"),
    [((4, 20, 5), "dbn", "short"), ((70, 40), "dbn", "wide"), ((300, 5), "granger", "long")],
)
def test_by_length_and_width(shape, engine, reason):
    graph = cw.infer(np.random.default_rng(0).normal(size=shape))
    assert graph.engine.name == engine
    assert reason in why(graph)


def test_categories_get_the_discrete_model():
    assert cw.infer(np.random.default_rng(0).integers(3, size=(300, 4))).engine.model == "discrete"


@pytest.mark.parametrize("seed", range(3))
def test_the_nonlinear_toy_model_is_recovered(seed):
    values, truth = systems.nonlinear_toy(np.random.default_rng(seed), 1000)
    graph = cw.infer(values)
    assert found_edges(graph) == truth
    assert "no straight line fits" in why(graph)


def test_a_link_that_linear_granger_cannot_see_is_found():
    values = np.random.default_rng(0).normal(size=(1000, 4))
    values[2:, 1] += 2 * systems.bump(values[:-2, 0])
    assert found_edges(cw.infer(values)) == {("x0", "x1")}
    assert not found_edges(cw.infer(values, cw.Granger()))


@pytest.mark.parametrize("noise", ["normal", "heavy"])
def test_linear_networks_are_not_taken_for_curved(noise):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        draw = None if noise == "normal" else lambda size, rng=rng: rng.standard_t(5, size)
        values = autoregression(rng, sparse_network(rng, 10), 600, draw)
        assert cw.infer(values).engine.name == "granger"


@pytest.mark.parametrize("kind", systems.UNRELATED)
def test_choosing_makes_no_false_edges(kind):
    runs = [systems.UNRELATED[kind](np.random.default_rng(seed)) for seed in range(20)]
    assert sum(cw.infer(data).edge_count > 0 for data in runs) <= 2


def test_uncorrelated_rows_without_a_time_axis_go_to_miic():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(300, 6)) + 2 * rng.normal(size=(300, 1))
        assert cw.infer(table(values)).engine.name == "miic"


@pytest.mark.parametrize("order", ["series", "sorted", "delayed"])
def test_correlated_rows_without_a_time_axis_raise_the_question(order):
    rng = np.random.default_rng(0)
    values = systems.independent(rng, 0.5 * (order == "series"), size=4)
    values[2:, 1] += values[:-2, 0] * (order == "delayed")
    frame = table(values[np.argsort(values[:, 0])] if order == "sorted" else values)
    with pytest.raises(cw.InvalidInput, match="--rows steps or --rows samples") as question:
        cw.infer(frame)
    assert question.value.reason == "AMBIGUOUS_ROWS"
    assert cw.infer(frame, cw.Auto(rows="steps")).engine.name == "granger"
    assert cw.infer(frame, cw.Auto(rows="samples")).engine.name == "miic"


def test_a_few_rows_without_a_time_axis_are_not_guessed_at():
    with pytest.raises(cw.InvalidInput, match="Too few points"):
        cw.infer(table(np.random.default_rng(0).normal(size=(3, 5))))


def test_an_array_is_a_time_series_on_a_server_too(server_address):
    values = np.random.default_rng(0).normal(size=(200, 3))
    with cw.Client(server_address) as client:
        assert client.infer(cw.Dataset(values)).engine.name == "granger"

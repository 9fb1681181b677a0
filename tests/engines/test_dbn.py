"""The continuous DBN: what it recovers, what it decides, and that its confidences hold."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks import genes, systems
from benchmarks.systems import autoregression, coefficients_of, found_edges, true_edges
from tests.reference import reference_data

LINK = coefficients_of([(0, 0, 1, 0.6), (0, 1, 1, 0.7), (1, 1, 1, 0.5), (5, 5, 1, 0.5)])


def replicates(seed, count=6, steps=20):
    rng = np.random.default_rng(seed)
    return rng, np.stack([autoregression(rng, LINK, steps) for _ in range(count)])


def codes(graph):
    return {note.code for note in graph.notes}


def test_several_lags_with_the_evidence_for_each():
    coefficients = coefficients_of(systems.BACCALA_SAMESHIMA)
    graph = cw.infer(autoregression(np.random.default_rng(0), coefficients, 500), cw.DBN())
    assert (graph.engine.model, graph.engine.lags) == ("linear", 3)
    edges = graph.edges.set_index(["source", "target"])
    assert set(edges.index) == true_edges(coefficients)
    assert tuple(edges.loc[("x0", "x2"), ["lag", "sign"]]) == (3, -1)
    assert edges.lag_3_probability["x0", "x2"] > 0.95 > 0.3 > edges.lag_1_probability["x0", "x2"]


def test_bell_shaped_links_need_the_nonlinear_model_and_get_it():
    values, truth = systems.nonlinear_toy(np.random.default_rng(0), 1000)
    graph = cw.infer(values, cw.DBN())
    assert graph.engine.model == "nonlinear"
    assert found_edges(graph) == truth
    assert graph.edges.set_index(["source", "target"]).sign["x0", "x1"] == 0
    assert ("x0", "x1") not in found_edges(cw.infer(values, cw.DBN(model="linear")))


@pytest.mark.parametrize("simulate", [systems.short_linear, systems.short_nonlinear])
def test_confidences_hold_on_short_series(simulate):
    confidence, real = [], []
    for seed in range(8):
        data, truth = simulate(np.random.default_rng(seed))
        edges = cw.infer(data, all_pairs=True).edges
        confidence += list(edges.confidence)
        real += [pair in truth for pair in zip(edges.source, edges.target, strict=True)]
    confidence, real = np.array(confidence), np.array(real)
    for level in (0.5, 0.8, 0.95):
        assert real[confidence >= level].mean() >= level
    assert (confidence[real] > 0.5).mean() > 0.75


@pytest.mark.parametrize("kind", systems.UNRELATED)
def test_unrelated_series_rarely_give_an_edge(kind):
    runs = [systems.UNRELATED[kind](np.random.default_rng(seed)) for seed in range(10)]
    assert sum(cw.infer(data, cw.DBN()).edge_count > 0 for data in runs) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_noise_with_more_variables_than_steps_gives_no_edge_and_no_curves(seed):
    graph = cw.infer(np.random.default_rng(seed).normal(size=(40, 60)), cw.DBN())
    assert (graph.edge_count, graph.engine.model, graph.engine.lags) == (0, "linear", 1)


def test_clean_data_get_no_corrections():
    graph = cw.infer(replicates(0)[1])
    chosen = graph.engine
    assert (chosen.power, chosen.stimulus, chosen.offsets, chosen.measurement_noise) == (1, 0, 0, 0)
    assert found_edges(graph) == {("x0", "x1")}


def test_a_stimulus_on_unknown_variables_is_found_with_its_duration():
    rng, data = replicates(1)
    pushes = rng.normal(0, 4, (6, 6)) * (rng.random((6, 6)) < 0.5)
    response = np.zeros_like(data)
    for step in range(1, 20):
        response[:, step] = response[:, step - 1] @ LINK[0] + pushes * (step <= 7)
    graph = cw.infer(data + response)
    assert graph.engine.stimulus == 7
    assert found_edges(graph) == {("x0", "x1")}
    assert "STIMULUS" not in codes(cw.infer(data + response, cw.DBN(stimulus=0)))


def test_offsets_and_a_multiplicative_scale_are_undone():
    rng, data = replicates(2)
    graph = cw.infer(np.exp(0.5 * (data + rng.normal(0, 2, (6, 1, 6)))))
    assert (graph.engine.power, graph.engine.offsets) == (0, True)
    assert found_edges(graph) == {("x0", "x1")}


@pytest.mark.parametrize("steps", [2, 3, 4])
def test_very_short_series_keep_their_edges_and_gain_none_from_a_shared_offset(steps):
    false_runs = 0
    for seed in range(10):
        rng, data = replicates(seed, count=60, steps=steps)
        assert ("x0", "x1") in found_edges(cw.infer(data))
        loaded = rng.normal(size=(30, steps, 12)) + 2 * rng.normal(size=(30, 1, 1))
        false_runs += cw.infer(loaded).edge_count > 0
    assert false_runs <= 1


@pytest.mark.parametrize(
    "settings",
    [{"model": "discrete", "decay": 0.3}, {"model": "linear", "levels": 3}, {"stimulus": 99}],
)
def test_options_that_could_have_no_effect_are_refused(settings):
    with pytest.raises(cw.InvalidInput, match=list(settings)[-1]):
        cw.infer(replicates(0)[1], cw.DBN(**settings))


def test_measurement_noise_is_told_from_decay():
    rng = np.random.default_rng(0)
    hidden = systems.replicates(rng, 10, 30, 8, memory=0.85)
    graph = cw.infer(hidden + rng.normal(0, 1.2, hidden.shape), cw.DBN(offsets=False))
    assert graph.engine.measurement_noise
    assert graph.edges.empty


def test_oscillation_and_missing_parents_do_not_pass_for_measurement_noise():
    runs = [cw.simulate("random-coefficient", steps=900, seed=seed)[0] for seed in range(100, 112)]
    assert not any(cw.infer(data, cw.DBN(model="linear")).engine.measurement_noise for data in runs)


def test_uneven_times_and_holes():
    rng = np.random.default_rng(0)
    fine = coefficients_of([(0, 0, 1, 0.95), (0, 1, 1, 0.15), (1, 1, 1, 0.9), (2, 2, 1, 0.95)])
    frames = []
    for _ in range(8):
        times = np.cumsum(rng.choice([1, 3, 8], 25))
        values = autoregression(rng, fine, times[-1] + 1)[times]
        values[rng.random(values.shape) < 0.1] = np.nan
        frames.append(pd.DataFrame(values).add_prefix("x").assign(Time=times))
    graph = cw.infer(frames)
    assert graph.engine.intervals
    assert found_edges(graph) == {("x0", "x1")}
    assert {"UNEVEN_SAMPLING", "MISSING_VALUES"} <= codes(graph)


def test_a_prior_moves_the_odds_of_its_edge_by_its_own_odds():
    def score(probability):
        engine = cw.DBN(lags=1, model="linear", prior=[("x2", "x3", probability)])
        edges = cw.infer(replicates(3)[1], engine, all_pairs=True).edges
        return edges.set_index(["source", "target"]).score["x2", "x3"]

    assert score(0.5) - score(0.1) == pytest.approx(np.log(9), abs=0.2)
    with pytest.raises(cw.InvalidInput, match="prior names 'nope'"):
        cw.infer(replicates(3)[1], cw.DBN(prior=[("nope", "x3", 0.5)]))


def test_a_hub_is_found_among_more_variables_than_samples():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(3, 15, 120))
    data[:, 1:, 1:31] += 0.7 * data[:, :-1, :1]
    graph = cw.infer(data)
    assert graph.engine.hubs
    assert systems.f1(found_edges(graph), {("x0", f"x{target}") for target in range(1, 31)}) > 0.9


def test_seeds_repeat_exactly_and_agree_within_sampling_error():
    data, _ = systems.short_linear(np.random.default_rng(0))
    one, again, other = (
        cw.infer(data, all_pairs=True, seed=seed).edges.set_index(["source", "target"]).confidence
        for seed in (1, 1, 2)
    )
    assert one.equals(again)
    assert 0 < (one - other).abs().max() < 0.2


def test_few_variables_are_enumerated():
    assert "EXACT" in codes(cw.infer(replicates(0)[1], cw.DBN(lags=1, model="linear")))


@pytest.mark.parametrize(("size", "floor"), [(100, 0.5), (10, 0.7)])
def test_dream4(size, floor):
    reference_data()
    cases = [genes.dream4(size, network) for network in (1, 2, 3)]
    scores = [cw.score(cw.infer(case.data, all_pairs=True), sorted(case.truth)) for case in cases]
    assert np.mean([score.aupr for score in scores]) >= floor


def test_a_first_run_says_that_it_compiles_even_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    program = (
        "import numpy as np; from causalwire_server.engines.dbn.dynamics import regress_out;"
        "x = np.ones((1, 1)); regress_out(x.copy(), x); print(x[0, 0])"
    )
    nowhere = {
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    run = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | nowhere, capture_output=True, text=True
    )
    assert run.stdout == "0.0\n"
    assert "Compiling" in run.stderr

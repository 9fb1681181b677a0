import subprocess
import sys

import numpy as np
import pytest

import causalwire as cw
from causalwire.cli import main
from causalwire.simulation import MODELS, models
from causalwire.simulation.system import bump, coefficients_of, spectral_radius


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as raised:
            main(command.split())
        return raised.value.code, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("model", "edges"), list(zip(MODELS, [5, 7, 12, 5, 5, 5, 30], strict=True))
)
def test_a_seed_settles_the_data_and_the_graph(model, edges):
    data, truth = cw.simulate(model, steps=30, series=2, seed=1)
    assert len(truth) == edges
    assert data.times.tolist() == [*range(30)] * 2
    assert np.array_equal(data.values, cw.simulate(model, steps=30, series=2, seed=1).data.values)
    assert not np.allclose(data.values, cw.simulate(model, steps=30, series=2).data.values)
    assert truth.equals(cw.simulate(model, steps=5, seed=1).truth)


@pytest.mark.parametrize("system", [models.SCHELTER, models.FOURTEEN_VARIABLE, models.NONLINEAR])
def test_every_series_follows_the_equations(system):
    values = system.run(np.random.default_rng(0), 50, series=3)
    noise = np.random.default_rng(0).normal(size=values.shape) * np.sqrt(system.variances)
    past = values if system.linear else bump(values)
    weights = coefficients_of(system.terms)
    effects = sum(past[-2 - lag] @ each for lag, each in enumerate(weights))
    assert np.allclose(values[-1], effects + noise[-1])


@pytest.mark.parametrize("seed", range(10))
def test_random_linear_systems_are_stationary(seed):
    rng = np.random.default_rng(seed)
    for system in (
        models.redrawn(rng, models.BACCALA_SAMESHIMA),
        models.sparse(rng, 15, parents=1 + seed, lags=3),
    ):
        assert spectral_radius(coefficients_of(system.terms)) < 1


@pytest.mark.parametrize(("size", "edges"), [(2, 2), (5000, 7500)])
def test_sparse_networks_of_any_size(size, edges):
    data, truth = cw.simulate("sparse", variables=size, steps=20)
    assert data.values.shape == (20, size)
    assert np.abs(data.values).max() < 20
    assert len(truth.drop_duplicates(["source", "target"])) == edges


def test_infer_and_score_take_the_results_as_they_are():
    data, truth = cw.simulate("baccala-sameshima", steps=1000)
    graph = cw.infer(data, cw.Granger(), fdr=0.001)
    assert cw.score(graph, truth).f1 == 1
    both = graph.edges.merge(truth, on=["source", "target", "lag"], suffixes=("_found", ""))
    assert both.sign.tolist() == np.sign(both.weight).tolist()
    assert len(both) == 5


@pytest.mark.parametrize(
    "options",
    [
        {"model": "lorenz"},
        {"model": "schelter", "variables": 9},
        {"steps": 0},
        {"steps": 10**9},
        {"series": 1.5},
        {"seed": -1},
        {"variables": 1},
        {"variables": 3, "parents": 2.5},
        {"lags": 0},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(cw.InvalidInput):
        cw.simulate(**{"model": "sparse", **options})


def test_the_command_feeds_infer_and_score(run, tmp_path):
    command = "simulate baccala-sameshima --steps 400 --series 2"
    assert run(f"{command} -o data.tsv --truth truth.csv") == (0, "")
    assert run(command) == (0, (tmp_path / "data.tsv").read_text())
    expected = cw.simulate("baccala-sameshima", steps=400, series=2).data
    assert np.allclose(cw.read("data.tsv").values, expected.values)
    run("infer data.tsv --engine granger --fdr 0.001 -o edges.tsv")
    assert "f1\t1\n" in run("score edges.tsv truth.csv")[1]


@pytest.mark.parametrize("rest", ["-o a.tsv", "-o missing/b.tsv", "-o b.json", "--steps 0"])
def test_a_refused_command_writes_nothing(run, tmp_path, rest):
    assert run(f"simulate schelter --truth a.tsv {rest}") == (2, "")
    assert not list(tmp_path.iterdir())


def test_help_names_every_model_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "causalwire", "simulate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "numpy" not in done.stderr
    assert all(model in done.stdout for model in MODELS)

"""The fitted model: its parameters, its forecasts and its pgmpy network."""

import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pgmpy.inference import VariableElimination

import causalwire as cw
from causalwire.wire import responses

ENGINES = {
    "linear": cw.DBN(2, "linear", parameters=True),
    "nonlinear": cw.DBN(2, "nonlinear", parameters=True),
    "discrete": cw.DBN(2, "discrete", parameters=True),
    "fmodel": cw.FModel(2, parameters=True),
}
every_kind = pytest.mark.parametrize("kind", ENGINES)


def system(seed=0, steps=400):
    """With unit noise: a has two own lags, a drives b, and a and b drive c."""
    values = np.random.default_rng(seed).normal(size=(steps, 3))
    a, b, c = values.T
    for t in range(2, steps):
        a[t] += 0.5 * a[t - 1] - 0.4 * a[t - 2]
        b[t] += 3 + 0.9 * a[t - 1]
        c[t] += 0.8 * b[t - 1] - 1.2 * a[t - 2]
    return pd.DataFrame(values[10:], columns=["a", "b", "c"])


@cache
def fitted(kind):
    return cw.infer(system(), ENGINES[kind])


def test_coefficients_are_those_of_least_squares():
    data, targets = system(), fitted("linear").model.targets
    assert targets["a"].inputs == (("a", 1), ("a", 2))
    assert targets["c"].inputs == (("c", 1), ("a", 2), ("b", 1))
    for name, regression in targets.items():
        design = np.column_stack([data[each].shift(lag) for each, lag in regression.inputs])
        ols = sm.OLS(data[name], sm.add_constant(design), missing="drop").fit()
        found = [regression.intercept, *regression.coefficients]
        assert (np.abs(found - ols.params) < 0.2 * ols.bse).all()
        assert regression.noise == pytest.approx(np.sqrt(ols.scale), rel=1e-3)


@pytest.mark.parametrize("kind", ["linear", "nonlinear"])
def test_forecasts_reach_the_noise_level(kind):
    fresh = system(seed=1, steps=3000)
    assert ((fitted(kind).predict(fresh) - fresh) ** 2).mean().between(0.9, 1.15).all()


def test_radial_terms_follow_a_bend():
    x, noise = np.random.default_rng(0).uniform(-2, 2, size=(2, 300))
    data = pd.DataFrame({"x": x, "y": np.roll(x, 1) ** 2 + 0.1 * noise})
    forecast = cw.infer(data, ENGINES["nonlinear"]).predict(data)
    assert (forecast["y"] - data["y"]).std() < 0.15


@pytest.mark.parametrize("kind", ["discrete", "fmodel"])
def test_levels_are_forecast_better_than_by_chance(kind):
    fresh, graph = system(seed=1), fitted(kind)
    levels = graph.model.variables["b"]
    truth = levels.medians[levels.codes(fresh["b"].to_numpy())]
    assert (graph.predict(fresh)["b"] == truth).mean() > 0.5


@every_kind
def test_pgmpy_reproduces_predict(kind):
    graph, data = fitted(kind), system(seed=1, steps=30)
    network, inputs = graph.to_pgmpy(), graph.pgmpy_inputs(data)
    assert network.check_model()
    assert len(inputs) == len(data) - 2
    theirs = network.predict(inputs)[["a[t]", "b[t]", "c[t]"]]
    np.testing.assert_allclose(theirs, graph.predict(data).loc[inputs.index], atol=1e-4)


def test_pgmpy_derives_the_count_from_the_causes():
    graph = fitted("fmodel")
    table, levels = graph.model.targets["c"], graph.model.variables
    assert table.causes == ((("a", 2), (1, 0, -1)), (("b", 1), (-1, 0, 1)))
    evidence = {f"{name}[t-{lag}]": levels[name].names[0] for name, lag in table.reads}
    evidence["b[t-1]"] = levels["b"].names[2]
    answer = VariableElimination(graph.to_pgmpy(["c"])).query(["c[t]"], evidence)
    np.testing.assert_allclose(answer.values, table.probabilities[0, -1])


def test_a_table_keeps_within_its_limit(monkeypatch):
    monkeypatch.setattr("causalwire_server.analysis.fitting.tables._MOST_CELLS", 27)
    graph = cw.infer(system(), ENGINES["discrete"])
    assert graph.model.targets["c"].inputs == (("c", 1), ("a", 2))
    assert "PARENTS_LEFT_OUT" in [note.code for note in graph.notes]


def test_node_names_cannot_collide():
    data = system().set_axis(["a", "a[t-1]", "a[t]"], axis=1)
    network = cw.infer(data, ENGINES["linear"]).to_pgmpy()
    assert set(network.get_parents("a[t][t]")) == {"a[t][t-1]", "a[t-2]", "a[t-1][t-1]"}


@every_kind
def test_forecasts_follow_the_callers_rows(kind):
    graph, data = fitted(kind), system(seed=1, steps=40)
    data = data.assign(time=np.r_[0:8, 9:16, 0:15], series=np.repeat(["p", "q"], 15))
    data.loc[20, "a"] = np.nan
    forecast = graph.predict(data)
    assert forecast.index[forecast["c"].isna()].tolist() == [0, 1, 8, 9, 15, 16, 22]

    shuffled = data.sample(frac=1, random_state=0).iloc[:, ::-1]
    pd.testing.assert_frame_equal(graph.predict(shuffled), forecast.loc[shuffled.index])
    parts = [part for _, part in shuffled.groupby("series")]
    np.testing.assert_allclose(graph.predict(parts), forecast.loc[pd.concat(parts).index])

    following = graph.predict_next(data.drop([14, 29]))
    assert following.index.tolist() == ["p", "q"]
    np.testing.assert_allclose(following, forecast.loc[[14, 29]])


def test_uneven_intervals_are_steps_and_another_unit_is_refused():
    data = system(steps=130).assign(time=np.tile([0, 5, 10, 20, 40, 80], 20))
    graph = cw.infer(data, cw.DBN(1, "linear", parameters=True))
    assert graph.predict(data)["b"].isna().sum() == 20
    with pytest.raises(cw.InvalidInput, match="unit"):
        graph.predict(data.assign(time=data["time"] * 60))


@pytest.mark.parametrize("kind", ["discrete", "fmodel"])
def test_categories_are_matched_by_name(kind):
    switch = np.random.default_rng(0).integers(2, size=200)
    data = pd.DataFrame(
        {
            "switch": np.take(["off", "on"], switch),
            "lamp": np.take(["dark", "lit"], np.roll(switch, 1)),
        }
    )
    graph = cw.infer(data, ENGINES[kind])
    reordered = data.astype({"switch": pd.CategoricalDtype(["on", "unused", "off"])})
    assert graph.predict(reordered)["lamp"][2:].tolist() == data["lamp"][2:].tolist()
    inputs = graph.pgmpy_inputs(data[:9], ["lamp"])
    assert graph.to_pgmpy(["lamp"]).predict(inputs)["lamp[t]"].equals(data["lamp"][inputs.index])
    with pytest.raises(cw.InvalidInput, match="'dim'"):
        graph.predict(data.replace("lit", "dim"))


@every_kind
def test_units_and_offsets_do_not_matter(kind):
    units, offsets = np.array([1e-100, 1, 1e160]), np.array([0, 1e9, -1e165])
    data = system() * units + offsets
    forecast = (cw.infer(data, ENGINES[kind]).predict(data) - offsets) / units
    np.testing.assert_allclose(forecast, fitted(kind).predict(system()), atol=1e-4)


@every_kind
def test_short_series_with_holes_give_finite_forecasts(kind):
    data = system(steps=34)
    holed = data.mask(np.random.default_rng(0).random(data.shape) < 0.2)
    assert np.isfinite(cw.infer(holed, ENGINES[kind]).predict(data)[2:]).all(axis=None)


@every_kind
def test_parameters_survive_the_wire_and_a_file(kind, tmp_path):
    graph = fitted(kind)
    answer = responses.encode_once(graph)
    graph.save(tmp_path / "graph.json")
    for copy in (
        responses.decode_graph(
            [responses.decode_edges(answer.edges)], answer.summary, graph.options, [answer.model]
        ),
        cw.Graph.load(tmp_path / "graph.json"),
    ):
        for part in ("variables", "targets"):
            for name, parameters in getattr(graph.model, part).items():
                np.testing.assert_equal(vars(getattr(copy.model, part)[name]), vars(parameters))
        assert copy.predict(system()).equals(graph.predict(system()))


@every_kind
def test_a_server_gives_the_same_forecasts(kind, server_address):
    with cw.Client(server_address) as client:
        graph = client.infer(system(), ENGINES[kind])
    assert graph.predict(system()).equals(fitted(kind).predict(system()))


def test_a_damaged_model_is_refused(tmp_path):
    path = tmp_path / "graph.json"
    fitted("linear").save(path)
    path.write_text(path.read_text().replace('"coefficients": [', '"coefficients": [1, '))
    with pytest.raises(cw.InvalidInput, match="coefficients"):
        cw.Graph.load(path)


def test_errors_name_the_remedy(monkeypatch):
    bare = cw.infer(system(), cw.Granger())
    for method in (bare.to_pgmpy, lambda: bare.predict(system())):
        with pytest.raises(cw.Error, match="parameters=True"):
            method()
    with pytest.raises(cw.InvalidInput, match="needs 'b'"):
        fitted("linear").predict(system()[["a", "c"]])
    with pytest.warns(UserWarning, match="8 decimals"):
        cw.infer(system() * 1e-6, ENGINES["linear"]).to_pgmpy()
    monkeypatch.setitem(sys.modules, "pgmpy.models", None)
    with pytest.raises(cw.Error, match="pip install"):
        fitted("linear").to_pgmpy()

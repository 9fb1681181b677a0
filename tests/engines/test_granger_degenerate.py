"""Copies of a variable, and offsets or trends that dwarf the noise."""

import numpy as np
import pytest

import causalwire as cw
from benchmarks.systems import autoregression, coefficients_of, found_edges

STEPS = np.arange(300.0)[:, None]
EDGE = {("x0", "x1")}


@pytest.fixture
def x():
    terms = [(0, 0, 1, 0.5), (0, 1, 1, 0.6), (2, 2, 1, 0.1)]
    return autoregression(np.random.default_rng(0), coefficients_of(terms), 300)


def infer(data, **options):
    return cw.infer(data, cw.Granger(), fdr=0.001, **options)


def note(graph, code):
    return next(str(each) for each in graph.notes if each.code == code)


@pytest.mark.parametrize(
    ("holes", "twin_holes"), [([], []), ([], [100]), ([7], [100]), ([7, 50], [50, 51, 200])]
)
@pytest.mark.parametrize("slope", [0, 1])
def test_twins_share_their_edges_and_have_none_between_them(x, holes, twin_holes, slope):
    x += slope * STEPS
    values = np.c_[x, 5 - 3 * x[:, 0]]
    values[holes, 0] = values[twin_holes, 3] = np.nan
    graph = infer(values)
    assert set(graph.edges[["source", "target", "sign"]].itertuples(index=False)) == {
        ("x0", "x1", 1),
        ("x3", "x1", -1),
    }
    assert "'x0' and 'x3'" in note(graph, "MULTIPLES")


def test_several_twins_form_one_group(x):
    graph = infer(np.c_[x, x[:, :1] * [2, 3], np.round(x[:, 0], 6)])
    assert found_edges(graph) == {(source, "x1") for source in ["x0", "x3", "x4", "x5"]}


def test_a_regulator_does_not_drive_its_twin(x):
    assert found_edges(infer(np.c_[x, 2 * x[:, 0]], regulators=["x0", "x2"])) == EDGE


def test_twins_alone_are_refused_by_name(x):
    with pytest.raises(cw.InvalidInput, match="'x0' and 'x1' are multiples"):
        infer(x[:, :1] * [1, 2])


@pytest.mark.parametrize("hole", [None, (100, 2), (100, 3)])
def test_a_lagged_copy_is_refused_by_name(x, hole):
    values = np.c_[x[1:], x[:-1, 2]]
    if hole:
        values[hole] = np.nan
    with pytest.raises(cw.InvalidInput, match=r"'x3'.*'x2'"):
        infer(values)


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9])
def test_the_size_of_an_offset_between_series_does_not_matter(x, size):
    plain = infer([x[:150], x[150:]], all_pairs=True).edges
    offset = infer([x[:150], x[150:] + np.array([0, size, 0])], all_pairs=True).edges
    np.testing.assert_allclose(offset.f_statistic, plain.f_statistic, rtol=1e-3)


@pytest.mark.parametrize("trend", [1e4 * STEPS, 1e7 * STEPS, 100 * STEPS**2])
@pytest.mark.parametrize("holes", [[], [20, 21, 150]])
def test_a_trend_that_dwarfs_the_noise_is_removed(x, trend, holes):
    x[holes, 0] = np.nan
    graph = infer(x + trend)
    assert found_edges(graph) == EDGE
    assert "'x0', 'x1' and 'x2'" in note(graph, "TREND")


@pytest.mark.parametrize(
    "exact", [0.1 * STEPS, 1.7e9 + 0.1 * STEPS, STEPS**2, np.sin(STEPS), np.exp(STEPS / 200)]
)
@pytest.mark.parametrize("holes", [[], [20, 150]])
def test_a_variable_without_noise_is_set_aside(x, exact, holes):
    values = np.c_[x, exact]
    values[holes, 3] = np.nan
    graph = infer(values)
    assert found_edges(graph) == EDGE
    assert "'x3'" in note(graph, "DETERMINISTIC_VARIABLE")


def test_a_treatment_that_is_switched_on_once_is_kept(x):
    assert "x3" in set(infer(np.c_[x, STEPS > 150], all_pairs=True).edges.source)


def scores_in_two_units(values, settings):
    return [
        cw.infer(values * units, settings, all_pairs=True)
        .edges.sort_values(["source", "target"])
        .score.to_numpy()
        for units in (1, 7.0 ** np.arange(values.shape[-1]))
    ]


@pytest.mark.parametrize("method", ["conditional", "kernel", "lasso"])
def test_twins_stay_twins_where_many_holes_are_filled(method):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(3, 80, 6)) + 3 * rng.normal(size=(3, 1, 6))
        values[..., 5] = -2 * values[..., 0]
        values[rng.random(values.shape) < 0.4] = np.nan
        first, second = scores_in_two_units(values, cw.Granger(2, method, textbook=True))
        assert first == pytest.approx(second, abs=1e-5)


@pytest.mark.parametrize("complete_rows", [4, 5, 6, 7])
def test_a_perfect_fit_to_a_few_complete_rows_is_no_trend(complete_rows):
    values = np.random.default_rng(1).normal(size=(120, 3))
    # Runs of two values, and a few of three, which are all that an autoregression can use.
    holes = np.arange(2, 120, 3)
    values[holes, 2] = np.nan
    starts = holes[:: 36 // complete_rows][:complete_rows]
    values[starts, 2], values[starts + 1, 2] = np.cos(starts), np.nan
    graph = cw.infer(values, cw.Granger(lags=1))
    assert "TREND" not in {each.code for each in graph.notes}
    first, second = scores_in_two_units(values, cw.Granger(lags=1))
    assert first == pytest.approx(second, abs=1e-5)

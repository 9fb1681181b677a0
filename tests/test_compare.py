"""Comparing two conditions: the statistic, its promises, and what people bring to it."""

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks.compare import UNCHANGED, UNEVEN, compared, dataset, run

CHANGES = {("x0", "x1"): "lost", ("x2", "x3"): "gained", ("x4", "x5"): "changed"}


def networks(size=7):
    before = 0.3 * np.eye(size)[None]
    before[0, 5, 6] = 0.6
    after = before.copy()
    before[0, 0, 1], after[0, 2, 3], before[0, 4, 5], after[0, 4, 5] = 0.9, -0.9, 0.6, -0.6
    return before, after


def conditions(size=7, **shape):
    rng = np.random.default_rng(3)
    return [run(rng, links, **shape) for links in networks(size)]


def changes(graph):
    return {(e.source, e.target): e.change for e in graph.edges.itertuples() if e.selected}


def table(graph):
    return graph.edges.set_index(["source", "target"]).sort_index()


def codes(graph):
    return {note.code for note in graph.notes}


def frame(values):
    data = dataset(values)
    return pd.DataFrame(data.values, columns=data.variables).assign(
        Time=data.times, Series=data.series
    )


@pytest.mark.parametrize("lags", [1, 2])
def test_textbook_statistic_matches_statsmodels(lags):
    from scipy import stats
    from statsmodels.regression.linear_model import OLS

    first, second = conditions(count=1, steps=90)
    first, second = first[0], 3 * second[0, :70]
    found = table(compared(first[None], second[None], cw.Granger(lags, textbook=True), top=42))
    for source, target in [(0, 1), (5, 6), (3, 2)]:
        tested = 1 + source + 7 * np.arange(lags)
        fits = []
        for values in (first, second):
            past = [values[lags - lag : -lag] for lag in range(1, lags + 1)]
            fits.append(OLS(values[lags:, target], np.hstack([past[0][:, :1] ** 0, *past])).fit())
        a, b = (fit.cov_params()[np.ix_(tested, tested)] for fit in fits)
        difference = (fits[1].params - fits[0].params)[tested]
        share = np.trace(np.linalg.solve(a + b, a)) / lags
        freedom = 1 / (share**2 / fits[0].df_resid + (1 - share) ** 2 / fits[1].df_resid)
        statistic = difference @ np.linalg.solve(a + b, difference) / lags
        row = found.loc[f"x{source}", f"x{target}"]
        assert row.p_value == pytest.approx(stats.f.sf(statistic, lags, freedom), rel=1e-6)
        scale = np.sqrt(np.prod([x[:, source].std() / x[:, target].std() for x in (first, second)]))
        expected = [scale * fit.params[tested[row.lag - 1]] for fit in fits]
        assert [row.weight_a, row.weight_b] == pytest.approx(expected)


def test_finds_and_names_planted_changes():
    graph = compared(*conditions())
    assert changes(graph) == CHANGES
    edges = table(graph)
    assert list(edges.sign) == [-1, -1, -1]
    assert np.allclose(edges.sign * edges.weight, edges.weight_b - edges.weight_a)
    assert np.allclose(edges.confidence, 1 - edges.q_value)
    assert graph.engine == cw.Granger(lags=1)


@pytest.mark.parametrize("size", [7, 40])
def test_swapping_mirrors_and_order_and_units_do_not_matter(size):
    first, second = map(frame, conditions(size))
    first.loc[[3, 40], "x2"] = np.nan
    forward = table(compared(cw.Dataset(first), cw.Dataset(second), all_pairs=True))
    for each in (first, second):
        each["x1"], each["x4"] = 1e150 * each["x1"], 1e-9 * (each["x4"] + 100)
    back = table(compared(cw.Dataset(second.iloc[:, ::-1]), cw.Dataset(first), all_pairs=True))
    assert np.allclose(forward[["score", "weight_a"]], back[["score", "weight_b"]], atol=1e-6)
    assert (forward.sign == -back.sign).all()
    assert list(forward.change) == list(back.change.replace({"gained": "lost", "lost": "gained"}))


def test_means_offsets_and_overall_scale_change_nothing():
    first, second = conditions()
    moved = 50 * second + np.random.default_rng(0).normal(0, 300, (4, 1, 7))
    plain, other = (table(compared(first, each, all_pairs=True)) for each in (second, moved))
    assert np.allclose(plain[["p_value", "weight_b"]], other[["p_value", "weight_b"]])


@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "random walks",
        "circadian rhythms",
        "Student t(3) noise",
    ],
)
def test_one_network_seldom_gives_a_change(kind):
    runs = [compared(*UNCHANGED[kind](np.random.default_rng(seed))) for seed in range(50)]
    assert np.mean([graph.edge_count > 0 for graph in runs]) <= 0.1


def test_most_shifts_in_level_are_cut_out():
    make = UNCHANGED["a shift in level, one series of 200 points"]
    runs = [compared(*make(np.random.default_rng(seed))) for seed in range(20)]
    assert all(any(note.code == "LEVEL_SHIFTS" for note in each.notes) for each in runs)
    assert sum(each.edge_count > 0 for each in runs) <= 4


def test_changes_show_through_rhythms_and_holes():
    rng = np.random.default_rng(0)
    first, second = (
        values + 3 * np.sin(np.pi * np.arange(24)[:, None] / 6 + rng.uniform(0, 6, 7))
        for values in conditions(count=6)
    )
    second[rng.random(second.shape) < 0.05] = np.nan
    graph = compared(first, second)
    assert changes(graph) == CHANGES
    assert {"BACKGROUND_REMOVED", "MISSING_VALUES"} <= codes(graph)


def test_more_variables_than_rows():
    assert changes(compared(*conditions(120), fdr=0.01)) == CHANGES


def test_finds_the_lag_of_a_change():
    rng, before = np.random.default_rng(0), np.zeros((3, 4, 4))
    after = before.copy()
    after[2, 0, 1] = 0.7
    (edge,) = compared(run(rng, before, 1, 200), run(rng, after, 1, 200)).edges.itertuples()
    assert (edge.source, edge.target, edge.lag, edge.change) == ("x0", "x1", 3, "gained")


def test_sampling_is_brought_to_one_step():
    first, second = conditions(steps=48)
    slow = dataset(second[:, ::2], 2 * np.arange(24))
    thinned = compared(dataset(first[:, ::2], 2 * np.arange(24)), slow, all_pairs=True)
    graph = compared(first, slow, all_pairs=True)
    assert "COMMON_STEP" in codes(graph)
    assert np.allclose(table(graph).p_value, table(thinned).p_value)
    with pytest.raises(cw.InvalidInput, match="no step in common"):
        compared(first, dataset(second, 60 * np.arange(48)))


def test_a_shared_uneven_grid_is_used_whole():
    graph = compared(*(dataset(each, UNEVEN) for each in conditions(count=8, steps=15)))
    assert changes(graph) == CHANGES
    assert "UNEVEN_SAMPLING" in codes(graph)


def test_variables_are_matched_by_name_and_options_apply():
    first, second = map(frame, conditions())
    graph = compared(
        cw.Dataset(first.assign(extra=first.x0**2)),
        cw.Dataset(second.assign(x6=0.0)),
        regulators=("x0", "x2", "x4", "extra"),
        forbidden=(("x4", "x5"),),
    )
    assert changes(graph) == {("x0", "x1"): "lost", ("x2", "x3"): "gained"}
    assert {"UNSHARED_VARIABLES", "CONSTANT_VARIABLE"} <= codes(graph)


def test_a_lagged_copy_is_left_untested():
    first, second = conditions()
    first[:, 1:, 6] = first[:, :-1, 5]
    graph = compared(first, second, all_pairs=True)
    assert "EXACT_TARGETS" in codes(graph)
    assert "x6" not in set(graph.edges.target)


def test_the_order_of_two_levels_is_no_change():
    values = frame(conditions()[0])
    light = np.where(values.x0 > 0, "on", "off")
    first, second = (
        cw.Dataset(values.assign(x0=light), levels={"x0": levels})
        for levels in (["off", "on"], ["on", "off"])
    )
    graph = compared(first, second)
    assert not changes(graph)
    assert "No change is selected" in graph.notes[-1]
    assert "best candidates" in graph.notes[-1]


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        (cw.MIIC(), {}),
        (cw.Granger(method="lasso"), {}),
        (cw.DBN(model="discrete"), {}),
        (cw.Auto(rows="samples"), {}),
        (None, {"resamples": 10}),
    ],
)
def test_refuses_settings_that_it_cannot_honour(engine, options):
    with pytest.raises(cw.InvalidInput) as refusal:
        compared(*conditions(), engine, **options)
    assert refusal.value.reason == "INVALID_OPTION"


def test_refuses_data_that_it_cannot_compare():
    first, second = map(frame, conditions())
    tissue = np.resize(["leaf", "root", "stem"], len(first))
    for a, b, reason in [
        (first.assign(x0=tissue), second.assign(x0=tissue), "INVALID_CATEGORY"),
        (first, second.rename(columns=str.upper), "TOO_FEW_VARIABLES"),
        (first, second[:5], "TOO_FEW_POINTS"),
        (first, frame(np.full((2, 24, 7), np.nan)), "TOO_FEW_POINTS"),
    ]:
        with pytest.raises(cw.InvalidInput) as refusal:
            compared(cw.Dataset(a), cw.Dataset(b))
        assert refusal.value.reason == reason

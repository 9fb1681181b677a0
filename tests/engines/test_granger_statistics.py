"""The statistics, against statsmodels and against one literal regression per pair."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.api import VAR

import causalwire as cw
from benchmarks.systems import autoregression, sparse_network


def simulated(seed, size=5, steps=300, lags=2):
    rng = np.random.default_rng(seed)
    return autoregression(rng, sparse_network(rng, size, lags), steps)


def textbook(data, lags, **options):
    graph = cw.infer(data, cw.Granger(lags=lags, textbook=True), all_pairs=True, **options)
    return graph.edges.set_index(["source", "target"])


def literal_f(values, rows, lags, source, target, given):
    def squares(variables):
        columns = [values[rows - lag, v] for v in variables for lag in range(1, lags + 1)]
        design = np.column_stack([np.ones(len(rows)), *columns])
        return np.linalg.lstsq(design, values[rows, target])[1][0], len(rows) - design.shape[1]

    (full, freedom), (reduced, _) = squares(given), squares(given - {source})
    return (reduced / full - 1) * freedom / lags, freedom, np.log(reduced / full)


@pytest.mark.parametrize("lags", [1, 2, 4])
def test_f_statistics_match_statsmodels(lags):
    values = simulated(lags)
    fitted = VAR(values).fit(lags)
    for (source, target), edge in textbook(values, lags).iterrows():
        expected = fitted.test_causality(int(target[1:]), int(source[1:])).test_statistic
        assert edge.f_statistic == pytest.approx(expected, rel=1e-8)


def test_p_values_q_values_and_variance_ratios():
    values = simulated(0)
    edges = textbook(values, 2)
    f, freedom, ratio = literal_f(values, np.arange(2, 300), 2, 1, 3, set(range(5)))
    assert edges.p_value["x1", "x3"] == pytest.approx(stats.f.sf(f, 2, freedom))
    assert edges.log_variance_ratio["x1", "x3"] == pytest.approx(ratio)
    np.testing.assert_allclose(edges.q_value, multipletests(edges.p_value, method="fdr_bh")[1])
    assert (edges.selected == (edges.q_value <= 0.05)).all()


def test_a_design_wider_than_one_tile():
    values = simulated(1, size=180, steps=900, lags=1)
    expected, _, _ = literal_f(values, np.arange(3, 900), 3, 170, 4, set(range(180)))
    assert textbook(values, 3).f_statistic["x170", "x4"] == pytest.approx(expected, rel=1e-8)


def test_lags_cross_neither_series_nor_gaps():
    values = simulated(2, steps=120)
    times = np.r_[0:50, 0:30, 35:75]
    frame = (
        pd.DataFrame(values).add_prefix("x").assign(Time=times, Series=np.r_[[1] * 50, [2] * 70])
    )
    rows = np.r_[2:50, 52:80, 82:120]
    expected, _, _ = literal_f(values, rows, 2, 0, 1, set(range(5)))
    assert textbook(frame, 2).f_statistic["x0", "x1"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("hole_count", [0, 3, 60])
def test_a_target_outside_the_regulators_keeps_its_own_past_and_loses_only_its_rows(hole_count):
    values = simulated(3)
    values[np.random.default_rng(0).choice(300, hole_count, replace=False), 4] = np.nan
    edges = textbook(values, 2, regulators=["x0", "x1"])
    every_row = np.arange(2, 300)
    complete = every_row[~np.isnan(values[every_row[:, None] - [0, 1, 2], 4]).any(axis=1)]
    for target, rows in [(4, complete), (3, every_row), (1, every_row)]:
        f, freedom, _ = literal_f(values, rows, 2, 0, target, {0, 1, target})
        assert edges.f_statistic["x0", f"x{target}"] == pytest.approx(f, rel=1e-7)
        assert edges.p_value["x0", f"x{target}"] == pytest.approx(stats.f.sf(f, 2, freedom))


def test_scores_stay_distinct_where_p_values_underflow():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 3))
    values[1:, 1] += 3 * values[:-1, 0]
    values[1:, 2] -= 9 * values[:-1, 0]
    edges = cw.infer(values, cw.Granger(lags=1)).edges
    assert list(edges.target[:2]) == ["x2", "x1"]
    assert list(edges.sign[:2]) == [-1, 1]
    assert (edges.p_value[:2] == 0).all()
    assert np.inf > edges.score[0] > edges.score[1] > 300

"""What MIIC reads from the order of the rows: their decay, the window and the moving average."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.miic.autocorrelation import decay, effective_size
from causalwire_server.engines.miic.signs import partial_correlations
from causalwire_server.engines.miic.table import table_of
from causalwire_server.engines.miic.window import choose_window, moving_average
from tests.reference import reference_data


def persistent(persistence, rows, variables, holes=0.0):
    """Autoregressions with the relaxation time (1 + persistence) / (1 - persistence)."""
    rng = np.random.default_rng(0)
    values = lfilter([1], [1, -persistence], rng.normal(size=(rows, variables)), axis=0)
    return np.where(rng.random(values.shape) < holes, np.nan, values)


def timeline_of(*lengths, gaps=()):
    series = np.repeat(np.arange(len(lengths)), lengths)
    follows = np.diff(series, prepend=-1) == 0
    follows[list(gaps)] = False
    return Timeline(follows, series, np.concatenate([np.arange(float(n)) for n in lengths]))


def coded(values):
    return table_of(np.ascontiguousarray(values.T), np.ones(values.shape[1], bool), None, 1.0)


def window(values, timeline=None, *, continuous=None, contextual=0, lags=None, step=None):
    """The first `continuous` variables (all by default) and the last `contextual` ones are so."""
    timeline, place = timeline or timeline_of(len(values)), np.arange(values.shape[1])
    is_continuous = place < (len(place) if continuous is None else continuous)
    return choose_window(values, timeline, is_continuous, place[::-1] < contextual, lags, step)


def test_decay_is_the_mean_autocorrelation_of_the_codes_that_vary():
    values = persistent(0.7, 200, 3)
    values[:, 0] = values[:, 0] > 0
    codes = coded(values).codes
    scores = (codes - codes.mean(axis=1, keepdims=True)) / codes.std(axis=1, keepdims=True)
    expected = [(scores[:, lag:] * scores[:, : 200 - lag]).sum() / 600 for lag in range(31)]
    assert_allclose(decay(coded(np.column_stack([values, np.ones(200)]))), expected, atol=1e-5)


@pytest.mark.parametrize("holes", [0, 0.4])
def test_decay_survives_holes_and_subsampling(holes):
    found = decay(coded(persistent(0.8, 20_000, 20, holes)), 5)
    rank_correlation = 6 / np.pi * np.arcsin(0.8 ** np.arange(6) / 2)
    assert_allclose(found, rank_correlation, atol=0.02)


def test_decay_is_zero_where_there_is_nothing_to_measure():
    assert decay(coded(np.ones((9, 2))), 2).tolist() == [1, 0, 0]
    assert_allclose(decay(coded(np.eye(2)), 3), [1, -0.5, 0, 0])


@pytest.mark.parametrize(("successive", "size"), [(0.5, 300), (0, 900), (-1, 900), (1, 1)])
def test_effective_size(successive, size):
    assert effective_size(np.array([1, successive]), 900) == size


@pytest.mark.parametrize("holes", [0, 0.3])
@pytest.mark.parametrize(("persistence", "lags"), [(-0.5, 1), (0, 1), (0.5, 3), (2 / 3, 5)])
def test_the_window_spans_the_relaxation_time(persistence, lags, holes):
    assert window(persistent(persistence, 30_000, 3, holes)) == (lags, 1)


@pytest.mark.parametrize(
    ("variables", "contextual", "expected"),
    [(12, 0, (3, 1)), (16, 0, (2, 2)), (16, 4, (2, 2)), (14, 2, (3, 1)), (60, 0, (1, 3))],
)
def test_many_variables_get_fewer_layers_further_apart(variables, contextual, expected):
    assert window(persistent(0.5, 10_000, variables), contextual=contextual) == expected


def test_what_is_given_is_kept_and_the_rest_spans_the_memory():
    values = persistent(2 / 3, 30_000, 3)
    assert window(values, lags=2) == (2, 3)
    assert window(values, step=2) == (3, 2)
    assert window(values, lags=40_000, step=7) == (40_000, 7)


def test_categories_count_only_where_nothing_is_continuous():
    flips = np.random.default_rng(0).random((30_000, 2)) < 0.25
    values = np.column_stack([persistent(0, 30_000, 1), flips.cumsum(axis=0) % 2])
    assert window(values[:, 1:], continuous=0) == (3, 1)
    assert window(values, continuous=1) == (1, 1)


def test_the_levels_of_series_are_no_memory():
    timeline = timeline_of(*[10] * 200)
    values = np.column_stack([persistent(0, 2000, 2), np.zeros(2000)]) + timeline.series[:, None]
    assert window(values, timeline) == (1, 1)
    assert window(np.ones((2000, 2)), timeline) == (1, 1)


def test_the_window_leaves_enough_rows():
    values = persistent(0.99, 3000, 2)
    assert window(values, timeline_of(3000, gaps=range(0, 3000, 4))) == (3, 1)
    assert window(values, timeline_of(*[2] * 1500)) == (1, 1)
    assert window(values, timeline_of(*[1] * 3000)) == (1, 1)


def test_a_stray_row_does_not_shorten_the_window():
    assert window(persistent(0.5, 30_001, 3), timeline_of(30_000, 1)) == (3, 1)


def test_the_moving_average_skips_holes_and_crosses_no_gap_or_series():
    nan = np.nan
    column = [1, 2, 6, 1, 5, nan, 9, 2, 4, 1, 2, 3]
    values, timeline = np.column_stack([column, column]), timeline_of(9, 3, gaps=[4])
    smooth = moving_average(values, timeline, 3, np.array([True, False]))
    assert_array_equal(smooth[:, 0], [nan, 3, 3, nan, nan, nan, 5.5, 5, nan, nan, 2, nan])
    assert_array_equal(smooth[:, 1], column)
    assert_array_equal(moving_average(values, timeline, 1, np.ones(2, bool)), values)
    assert np.isnan(moving_average(values, timeline, 99, np.ones(2, bool))).all()


def test_an_even_moving_average_reaches_further_ahead():
    smooth = moving_average(np.arange(5.0)[:, None], timeline_of(5), 4, np.array([True]))
    assert_array_equal(smooth[:, 0], [np.nan, 1.5, 2.5, np.nan, np.nan])


def test_smoothed_covid_cases_give_the_reference_s_rows_and_correlations():
    frame = pd.read_csv(reference_data("miic", "covidCases.csv.gz"), index_col=0)
    edges = pd.read_csv(reference_data("miic", "covidCases_doc.miic.tsv"), sep="\t")
    smooth = moving_average(frame.to_numpy(float), timeline_of(171), 14, np.ones(5, bool))
    nodes = np.hstack([smooth[2:], smooth[1:-1], smooth[:-2]])
    nodes = nodes[~np.isnan(nodes).any(axis=1)]
    assert set(edges.n_xy) == {len(nodes)}

    index_of = pd.Index([f"{name}_lag{lag}" for lag in range(3) for name in frame]).get_indexer
    pairs = np.column_stack([index_of(edges.x), index_of(edges.y)])
    given = [[] if pd.isna(names) else index_of(names.split(",")).tolist() for names in edges.ai]
    found = partial_correlations(coded(nodes), np.ones(15, bool), pairs, given)
    assert_allclose(found, edges.partial_correlation, atol=1e-9)

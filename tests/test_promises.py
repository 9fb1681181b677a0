"""What holds for every engine: the options of a call, invariance, and bad input."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks.systems import autoregression, found_edges, sparse_network
from causalwire.call import Plan
from causalwire.options import SINGLE_ENGINES
from causalwire_server.analysis.pipeline import analyse
from causalwire_server.engines.context import Context

METHODS = ("conditional", "pairwise", "lasso", "kernel")
# MIIC's pairs need not be ordered, so its own tests hold it to the same.
OTHERS = [kind for kind in SINGLE_ENGINES if kind not in (cw.Granger, cw.MIIC)]
pytestmark = pytest.mark.parametrize(
    "engine",
    [*(cw.Granger(method=method) for method in METHODS), *(kind() for kind in OTHERS)],
    ids=lambda engine: engine.name,
)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    values = autoregression(rng, sparse_network(rng, 5, weights=(0.5, 0.7)), 300)
    return pd.DataFrame(values, columns=list("abcde"))


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.edges, second.edges, rtol=1e-4, atol=1e-6)


def test_units_and_offsets_do_not_matter(engine, frame):
    rescaled = frame * [1e-9, 1e9, 1e200, 1e-200, 1] + [0, 0, 0, 0, 1e9]
    assert_same(*(cw.infer(data, engine, all_pairs=True) for data in (frame, rescaled)))


def test_the_order_of_columns_does_not_matter(engine, frame):
    frame.iloc[[5, 80], [1, 3]] = np.nan
    assert_same(*(cw.infer(data, engine, all_pairs=True) for data in (frame, frame[list("dbeac")])))


def test_the_number_of_threads_does_not_matter(engine):
    values = np.random.default_rng(0).normal(size=(700, 270))
    # Enough targets for several blocks of Granger tests, but few sources for the samplers.
    regulators = None if engine == cw.Granger() else ["x0", "x1", "x2"]
    plan = Plan.of(engine, {"top": 500, "regulators": regulators})
    (job,) = plan.call(values[: 100 if regulators else None]).jobs
    one, three = (analyse(job, Context(lambda count=count: count)) for count in (1, 3))
    pd.testing.assert_frame_equal(one.edges, three.edges, check_exact=True)


def test_regulators_targets_and_forbidden(engine, frame):
    options = {"regulators": ["a", "b"], "targets": ["b", "c", "d"], "forbidden": [("a", "c")]}
    edges = cw.infer(frame, engine, all_pairs=True, **options).edges
    assert sorted(edges.source + edges.target) == ["ab", "ad", "bc", "bd"]


def test_top_and_the_default_are_the_head_of_all_pairs(engine, frame):
    every = cw.infer(frame, engine, all_pairs=True).edges
    assert every.score.is_monotonic_decreasing
    assert every.confidence.between(0, 1).all()
    pd.testing.assert_frame_equal(cw.infer(frame, engine, top=12).edges, every.head(12))
    pd.testing.assert_frame_equal(cw.infer(frame, engine).edges, every[every.selected])


def test_an_empty_graph_names_the_best_candidates(engine):
    values = np.random.default_rng(0).normal(size=(100, 4))
    graph, best = cw.infer(values, engine), cw.infer(values, engine, top=1).edges.iloc[0]
    assert graph.edges.empty
    assert f"{best.source!r} -> {best.target!r}" in graph.notes[-1]


@pytest.mark.parametrize("column", [3.5, np.nan, [0.3, 0.1 + 0.2] * 150])
def test_a_constant_or_empty_variable_is_set_aside(engine, frame, column):
    graph = cw.infer(frame.assign(flat=column), engine)
    assert_same(graph, cw.infer(frame, engine))
    assert any("Set aside 'flat'" in note for note in graph.notes)


@pytest.mark.parametrize(
    "odd",
    [
        np.arange(300.0),
        np.r_[np.zeros(299), 1],
        np.r_[1, np.zeros(299)],
        np.r_[1, 2, 4, np.full(297, np.nan)],
        np.sin(np.arange(300.0)),
    ],
)
def test_a_variable_with_nothing_to_test_leaves_the_rest_answered(engine, frame, odd):
    graph = cw.infer(frame.assign(odd=odd), engine, all_pairs=True)
    assert np.isfinite(graph.edges.select_dtypes("number")).all(axis=None)
    if engine == cw.Granger(method="pairwise"):
        # Its indirect links come in every strength, so some are on the brink with any data.
        assert found_edges(graph) >= found_edges(cw.infer(frame, cw.Granger()))
        assert not any("odd" in edge for edge in found_edges(graph))
    else:
        assert found_edges(graph) == found_edges(cw.infer(frame, engine))


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_a_copy_is_refused_or_noted_by_name(engine, frame, delay):
    data = frame.assign(copy=-2 * frame.b.shift(delay)).dropna()
    try:
        said = [
            note
            for note in cw.infer(data, engine).notes
            if note.code in ("EXACT_COPIES", "MULTIPLES")
        ]
    except cw.InvalidInput as refusal:
        said = [str(refusal)]
    assert any("'copy'" in text and "'b'" in text for text in said)


def test_bad_options_name_the_place_and_the_remedy(engine, frame):
    with pytest.raises(cw.InvalidInput, match=r"regulators names 'A'.*Did you mean 'a'"):
        cw.infer(frame, engine, regulators=["A"])
    with pytest.raises(cw.InvalidInput, match="no pair"):
        cw.infer(frame, engine, regulators=["a"], targets=["a"])
    with pytest.raises(cw.InvalidInput, match="fewer lags") as refusal:
        cw.infer(frame.head(8), replace(engine, lags=7))
    assert refusal.value.reason == "TOO_FEW_POINTS"


def test_a_timeout_stops_the_work(engine):
    values = np.random.default_rng(0).normal(size=(4000, 600))
    with pytest.raises(cw.DeadlineExceeded):
        cw.infer(values, engine, timeout=0.001)


@pytest.mark.parametrize("seed", range(60))
def test_any_small_table_is_answered_in_finite_numbers_or_refused(engine, seed):
    rng = np.random.default_rng(seed)
    rows, size = rng.integers(3, 70), rng.integers(2, 6)
    values = rng.standard_t(rng.choice([1, 30]), (rows, size)).round(rng.choice([0, 6]))
    values[rng.random(values.shape) < rng.choice([0, 0.05, 0.5])] = np.nan
    frame = pd.DataFrame(values).add_prefix("x")
    frame["Series"] = np.sort(rng.integers(rng.choice([1, 3, 20]), size=rows))
    frame["Time"] = rng.integers(1, rng.choice([2, 4]), rows).cumsum()
    try:
        graph = cw.infer(frame, engine, all_pairs=True, regulators=["x0"] if seed % 3 else None)
    except cw.InvalidInput:
        return
    assert np.isfinite(graph.edges.select_dtypes("number")).all(axis=None)

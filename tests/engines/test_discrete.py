"""Levels, the BDeu score, and the discrete DBN."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks import discrete_systems, systems
from causalwire.call import Plan
from causalwire_server.analysis.prepare import prepare
from causalwire_server.engines.averaging.memo import Memo
from causalwire_server.engines.averaging.target import Candidates, Effort, average
from causalwire_server.engines.discrete import bdeu
from causalwire_server.engines.discrete.levels import MISSING, cut_by_rank, discretise

DISCRETE = cw.DBN(model="discrete")
both_models = pytest.mark.parametrize("engine", [DISCRETE, cw.FModel()], ids=["dbn", "fmodel"])


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    level_counts = np.array([2, 3, 3, 4, 2])
    columns = rng.integers(level_counts[:, None], size=(5, 60)).astype(np.int8)
    response = np.where(rng.random(60) < 0.4, columns[1], rng.integers(3, size=60))
    return bdeu.Table(columns, level_counts, response, 3, 8.0)


def log_factors(table, parents):
    result = np.zeros(len(table.columns))
    bdeu.log_factors(table, np.array(parents, np.int64), 1.0, result)
    return result


def test_cuts_never_split_ties():
    values = np.r_[np.zeros(6), 1, 2, 3, 4, 5, 6, np.nan]
    codes = cut_by_rank(values, 3).encode(values)
    assert codes.tolist() == [0] * 6 + [1, 1, 2, 2, 2, 2, MISSING]


def test_categories_and_few_values_keep_their_levels_and_identifiers_go():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "number": rng.normal(size=90),
            "dose": rng.choice([0, 1, 10, 100], 90),
            "colour": pd.Categorical(rng.choice(["blue", "green", "red"], 90)),
            "tag": pd.Categorical([f"tag{row // 2 * 2 + (row > 40) * row}" for row in range(90)]),
        }
    )
    problem, levels = discretise(prepare(Plan.of(DISCRETE, {}).call(frame).jobs[0]))
    assert problem.names == ("number", "dose", "colour")
    assert np.bincount(levels.codes[:, 0]).tolist() == [30, 30, 30]
    assert levels.scales[1].values.tolist() == [0, 1, 10, 100]
    assert levels.scales[2].labels == ("blue", "green", "red")
    assert levels.ordered.tolist() == [True, True, False]


@pytest.mark.parametrize("parents", [[], [1], [3, 0, 1]])
def test_scores_agree_with_pgmpy(table, parents):
    from pgmpy.structure_score import BDeu

    frame = pd.DataFrame(table.columns.T, columns=list("abcde")).assign(y=table.response)
    oracle = BDeu(frame.astype("category"), equivalent_sample_size=table.sample_size)
    names = tuple("abcde"[parent] for parent in parents)
    for added in set(range(5)) - set(parents):
        gain = oracle.local_score("y", (*names, "abcde"[added])) - oracle.local_score("y", names)
        assert log_factors(table, parents)[added] == pytest.approx(gain, abs=1e-6)


@pytest.mark.parametrize(
    ("effort", "error"), [(Effort(0, 0, 99), 1e-6), (Effort(5000, 0, 0), 0.02)]
)
def test_averaging_agrees_with_brute_force(table, effort, error):
    sets = [chosen for size in range(6) for chosen in combinations(range(5), size)]
    weights = np.exp(
        [sum(log_factors(table, s[:i])[added] - 1 for i, added in enumerate(s)) for s in sets]
    )
    expected = weights @ [[feature in s for feature in range(5)] for s in sets] / weights.sum()
    # Fewer slots than sets, so that some are evicted.
    memo = Memo(*(part[:7] for part in Memo.empty(5)))
    posterior = average(
        lambda chain: bdeu.walk(chain, memo, table, 1.0, np.zeros(1, np.uint8)),
        Candidates(np.ones(5, int), np.full(5, -1.0), np.ones(5), 0, 5),
        effort,
        np.random.default_rng(0),
    )
    np.testing.assert_allclose(posterior.probability, expected, atol=error)


def test_only_monotone_effects_of_ordered_levels_have_a_sign():
    rng = np.random.default_rng(0)
    cause = rng.integers(3, size=301)
    before = np.where(rng.random((4, 300)) < 0.8, cause[:-1], rng.integers(3, size=(4, 300)))
    frame = pd.DataFrame(
        {
            "cause": cause[1:],
            "up": before[0],
            "down": -before[1],
            "peak": 1.0 * (before[2] == 1),
            "unordered": pd.Categorical(np.array(list("abc"))[before[3]]),
        }
    )
    edges = cw.infer(frame, DISCRETE).edges.set_index("target")
    assert edges.sign.to_dict() == {"up": 1, "down": -1, "peak": 0, "unordered": 0}
    assert (edges.source == "cause").all()
    assert edges.weight.between(0.7, 0.9).all()


def test_a_full_table_finds_causes_that_act_only_together():
    values = np.random.default_rng(0).integers(2, size=(120, 5)).astype(float)
    values[2:, 2] = values[1:-1, 0] != values[:-2, 1]
    edges = cw.infer(values, DISCRETE).edges
    found = set(zip(edges.source, edges.target, edges.lag, edges.sign, strict=True))
    assert found == {("x0", "x2", 1, 0), ("x1", "x2", 2, 0)}


def test_many_levels_stay_finite():
    values = np.random.default_rng(0).integers(60, size=(400, 4)).astype(str)
    frame = pd.DataFrame(np.char.add("level", values), columns=list("abcd"), dtype="category")
    edges = cw.infer(frame, DISCRETE, all_pairs=True).edges
    assert np.isfinite(edges.select_dtypes("number")).all(axis=None)
    assert not edges.selected.any()


@both_models
def test_no_lag_crosses_from_one_series_to_the_next(engine):
    values = np.random.default_rng(0).integers(3, size=(80, 2, 3)).astype(float)
    values[1:, 0, 1] = values[:-1, 1, 0]
    assert cw.infer(values, engine).edges.empty


@both_models
def test_holes_in_other_variables_do_not_hide_an_edge(engine):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 8))
    values[1:, 1] += 1.5 * values[:-1, 0]
    values[:, 2:][rng.random((150, 6)) < 0.4] = np.nan
    assert systems.found_edges(cw.infer(values, engine)) == {("x0", "x1")}


@both_models
@pytest.mark.parametrize(
    "kind", ["random walks", "5 series of 40 points, offset", "sticky chains, misread"]
)
def test_unrelated_series_give_no_edge(engine, kind):
    simulate = (systems.UNRELATED | discrete_systems.UNRELATED)[kind]
    assert cw.infer(simulate(np.random.default_rng(0)), engine).edges.empty


@both_models
def test_too_few_points_are_refused(engine):
    with pytest.raises(cw.InvalidInput, match="fewer lags") as refusal:
        cw.infer(np.random.default_rng(0).normal(size=(6, 3)), engine)
    assert refusal.value.reason == "TOO_FEW_POINTS"

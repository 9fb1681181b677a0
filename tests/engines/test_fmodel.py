"""F, its tables, and what the F-model recovers."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import causalwire as cw
from benchmarks import discrete_systems, systems
from benchmarks.fmodel import average_precision, judged
from causalwire_server.engines.averaging.memo import Memo
from causalwire_server.engines.averaging.target import Candidates, Effort, average
from causalwire_server.engines.discrete.design import Sample
from causalwire_server.engines.fmodel.count import activity
from causalwire_server.engines.fmodel.scoring import Causes, walk
from causalwire_server.engines.fmodel.tables import MOST_CAUSES, Grid

THREE_LEVELS = np.full(4, 3)


@pytest.fixture
def small():
    """Four candidate causes, their activities, and a target that follows one of them weakly."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(40, 4)).astype(np.int8)
    response = np.where(rng.random(40) < 0.4, 2 - codes[:, 1], rng.integers(3, size=40))
    activities = np.ascontiguousarray(activity(codes, THREE_LEVELS).T, np.float32)
    return codes, activities, Sample(np.arange(40), response, np.roll(response, 1), 3, True)


def test_f_counts_high_activators_and_low_repressors():
    codes = np.array([[2, 0, 3], [1, 1, 1], [-1, 1, 2]], np.int8)
    assert (activity(codes, np.array([3, 2, 4])) @ [1, -1, 1]).tolist() == [3, -2, 0]


def test_every_table_is_a_distribution_that_rises_with_f(small):
    _, activities, sample = small
    at_most = np.exp(Grid(activities).tables(sample).log_probability).cumsum(axis=2)
    np.testing.assert_allclose(at_most[:, :, -1], 1, atol=1e-5)
    assert (np.diff(at_most, axis=3) < 1e-6).all()


@pytest.mark.parametrize(
    ("effort", "error"), [(Effort(0, 0, 999), 1e-4), (Effort(5000, 0, 0), 0.02)]
)
def test_averaging_agrees_with_brute_force(small, effort, error):
    codes, activities, sample = small
    tables = Grid(activities).tables(sample)

    def log_posterior(signs):
        size, f = np.count_nonzero(signs), activity(codes, THREE_LEVELS) @ signs
        rows = tables.log_probability[size, sample.own_past, sample.response, f + MOST_CAUSES]
        return logsumexp(tables.log_prior + rows.sum(axis=0)) + size * np.log(0.5)

    models = np.array(list(product([-1, 0, 1], repeat=4)))
    weights = softmax([log_posterior(signs) for signs in models])
    expected = np.column_stack([weights @ (models == 1), weights @ (models == -1)]).ravel()

    causes = Causes(activities, activities**2, sample.rows, sample.response, sample.own_past, 1.0)
    memo = Memo.empty(8)
    posterior = average(
        lambda chain: walk(chain, memo, causes, tables, np.zeros(1, np.uint8)),
        Candidates(np.full(4, 2), np.zeros(4), np.full(8, 0.5), 0, 4),
        effort,
        np.random.default_rng(0),
    )
    np.testing.assert_allclose(posterior.probability, expected, atol=error)


def test_a_cyclic_network_is_recovered_with_its_delays_and_signs():
    ring = [(0, 1, 1, 1), (1, 2, 3, -1), (2, 3, 2, 1), (3, 4, 1, -1), (4, 0, 2, -1)]
    terms = [*ring, (2, 1, 2, 1), (0, 3, 3, -1), (5, 4, 1, 1), (3, 5, 4, 1)]
    data = discrete_systems.count_series(
        np.random.default_rng(0), systems.coefficients_of(terms), steps=40
    )
    graph = cw.infer(data, cw.FModel())
    found = graph.edges[["source", "target", "lag", "sign"]].itertuples(index=False, name=None)
    assert set(found) == {(f"x{s}", f"x{t}", lag, sign) for s, t, lag, sign in terms}
    assert (graph.engine.levels, graph.engine.lags >= 4) == (3, True)


def test_it_beats_a_full_table_on_five_causes_and_short_series():
    def simulate(rng):
        return discrete_systems.count_network(rng, size=14, counts=[5], lags=2)

    counts, full_table = (
        average_precision(judged(simulate, engine, np.random.default_rng(0)))
        for engine in (cw.FModel(), cw.DBN(model="discrete"))
    )
    assert counts > max(0.9, full_table + 0.1)

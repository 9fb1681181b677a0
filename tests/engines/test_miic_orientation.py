"""MIIC's orientation rules, by hand and against the R package's results."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from causalwire_server.engines.miic.orientation import orient, unshielded_triples
from tests.reference import reference_data

WITH_DAG = ["alarm", "alarm1000", "asia", "clgaussian_test", "gaussian40", "hemato", "insurance"]
RUNS = [
    *(name + suffix for name in [*WITH_DAG, "nonlinear100"] for suffix in ("", "_dag")),
    *(f"hemato_{suffix}" for suffix in ("consistent", "cut", "latent", "mdl", "neff")),
    *("PF00072", "hamey_lmpp", "ohno", "covidCases_doc"),
]


def oriented(evidence, priors=None, *, latent=True, propagate=False, copies=None):
    """Orient six nodes, from each triple's information and each end's prior."""
    fixed = np.zeros((6, 6))
    for end, log_odds in (priors or {}).items():
        fixed[end] = log_odds
    triples = np.array(list(evidence), int).reshape(-1, 3)
    three_point = np.array(list(evidence.values()), float)
    return orient(triples, three_point, fixed, latent=latent, propagate=propagate, copies=copies)


@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_unshielded_triples_are_all_listed_in_order(density):
    adjacent = np.triu(np.random.default_rng(0).random((12, 12)) < density, 1)
    adjacent |= adjacent.T
    expected = [
        [x, z, y]
        for z in range(12)
        for x, y in combinations(np.flatnonzero(adjacent[z]), 2)
        if not adjacent[x, y]
    ]
    assert_array_equal(unshielded_triples(adjacent), np.reshape(expected, (-1, 3)))


@pytest.mark.parametrize("latent", [True, False])
def test_a_collider_has_tails_only_without_latent_variables(latent):
    found = oriented({(0, 1, 2): -2}, latent=latent)
    head = (1 + np.exp(-2)) / (1 + 3 * np.exp(-2))
    outer = 0.5 if latent else 1 - head
    assert_allclose(expit(found.opinions), [[outer, head, head, outer]])
    assert_allclose(expit(found.heads[[1, 0, 2, 1], [0, 1, 1, 2]]), [outer, head, head, outer])


@pytest.mark.parametrize("propagate", [True, False])
def test_a_head_gives_a_non_collider_a_tail_that_may_propagate(propagate):
    heads = oriented({(0, 1, 2): -5, (0, 1, 3): 3, (1, 3, 4): 2}, propagate=propagate).heads
    assert expit(-heads[3, 1]) == pytest.approx(expit(heads[0, 1]) * expit(3))
    assert heads[1, 3] == (-heads[3, 1] if propagate else 0)
    assert expit(heads[3, 4]) == pytest.approx(expit(heads[1, 3]) * expit(2) if propagate else 0.5)


def test_overwhelming_evidence_keeps_its_order_and_makes_no_half_collider():
    found = oriented({(1, 2, 4): -5000, (0, 1, 2): -9000}, latent=False)
    assert found.heads[2, 1] == pytest.approx(9000 - np.log(2))
    assert found.heads[1, 2] == -found.heads[2, 1]
    assert found.heads[4, 2] == found.heads[2, 4] == 0
    assert found.conflicts.tolist() == [True, False]


def test_two_colliders_make_a_bidirected_edge():
    found = oriented({(0, 1, 2): -9, (1, 2, 3): -5})
    assert min(found.heads[1, 2], found.heads[2, 1]) > 4
    assert not found.conflicts.any()


def test_priors_feed_inference_and_hold_in_no_triple():
    heads = oriented({(0, 1, 2): 4}, {(0, 1): np.inf, (4, 5): -np.inf}).heads
    assert heads[[0, 2, 4], [1, 1, 5]].tolist() == [np.inf, -4, -np.inf]
    assert oriented({}, {(4, 5): np.inf}).heads[4, 5] == np.inf


def test_a_prior_tail_overrules_a_collider():
    found = oriented({(0, 1, 2): -50}, {(0, 1): -np.inf})
    assert found.heads[[0, 2], 1].tolist() == [-np.inf, 0]
    assert found.conflicts.all()


def test_copies_share_their_most_decisive_value():
    copies = np.full((6, 6), -1)
    copies[0, 1] = copies[3, 4] = copies[0, 5] = 700
    heads = oriented({(0, 1, 2): -3, (3, 4, 5): -8}, copies=copies).heads
    assert heads[0, 1] == heads[0, 5] == heads[3, 4] == heads[5, 4] > heads[2, 1] > 0


def temporal_priors_and_copies(names):
    variables, lags = zip(*(name.split("_lag") for name in names), strict=True)
    variable, lag = np.unique(variables, return_inverse=True)[1], np.array(lags, int)
    delay = lag[:, None] - lag
    copies = (variable[:, None] * len(names) + variable) * 2 * len(names) + delay + len(names)
    return np.where(delay > 0, np.inf, 0), copies


@pytest.mark.parametrize("run", RUNS)
def test_the_reference_s_triples_give_its_marks(run):
    edges = pd.read_csv(reference_data("miic", f"{run}.miic.tsv"), sep="\t")
    listed = pd.read_csv(reference_data("miic", f"{run}.triples.tsv.gz"), sep="\t")
    columns = [listed.source1, listed.target, listed.source2]
    names = pd.Index(sorted(set(pd.concat([edges.x, edges.y, *columns]))))
    triples = np.column_stack([names.get_indexer(column) for column in columns])
    fixed, copies = np.zeros((len(names), len(names))), None
    if run == "covidCases_doc":
        fixed, copies = temporal_priors_and_copies(names)
    dag = run.endswith("_dag")

    found = orient(
        triples, listed.ni3.to_numpy(), fixed, latent=not dag, propagate=dag, copies=copies
    )

    x, y = names.get_indexer(edges.x), names.get_indexer(edges.y)
    at_y, at_x = found.heads[x, y], found.heads[y, x]
    marks = np.select([(at_x > 0) & (at_y > 0), at_y > 0, at_x > 0], [6, 2, -2], 1)
    assert_array_equal(marks, edges.ort_inferred)
    assert_allclose(expit(at_y), edges.p_x2y, rtol=1e-5, atol=1e-300)
    assert_allclose(expit(at_x), edges.p_y2x, rtol=1e-5, atol=1e-300)
    assert_array_equal(found.conflicts, listed.conflict != 0)
    if not dag:
        assert_array_equal(np.sign(at_x) * np.sign(at_y) < 0, edges.is_causal)

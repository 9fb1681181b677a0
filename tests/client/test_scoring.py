from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import causalwire as cw


def counts(scores):
    return list(scores.as_dict().values())[-4:]


@pytest.mark.parametrize("seed", range(4))
def test_areas_match_their_definitions_with_ties_and_unlisted_pairs(seed):
    rng = np.random.default_rng(seed)
    pairs = pd.DataFrame(permutations("abcdef", 2), columns=["source", "target"])
    true, ranks = rng.random(30) < 0.3, rng.integers(0, 6, 30)
    scores = cw.score(pairs.assign(score=ranks - 9)[ranks > 0], pairs.assign(value=true))

    precisions = [true[ranks >= rank].mean() for rank in ranks[true]]
    wins = [(hit > miss) + (hit == miss) / 2 for hit in ranks[true] for miss in ranks[~true]]
    assert scores.aupr == pytest.approx(np.mean(precisions))
    assert scores.auroc == pytest.approx(np.mean(wins))
    assert "PARTIAL_RANKING" in [note.code for note in scores.notes]


@pytest.mark.parametrize(
    "truth",
    ["a\tb\t1\nb\tc\t1\nc\ta\t0\n", "a\tb\t+\nb\tc\t-\n", "a b\nb c\na a\n", "from,to\na,b\nb,c\n"],
)
def test_rates_for_each_form_of_truth(write, truth):
    scores = cw.score([("a", "b"), ("c", "a"), ("c", "b"), ("a", "b")], write(truth))
    assert counts(scores) == [1, 2, 1, 2]
    rates = scores.precision, scores.recall, scores.fdr, scores.f1, scores.accuracy
    assert rates == pytest.approx((1 / 3, 1 / 2, 2 / 3, 0.4, 0.5))


def test_no_edges_give_no_nan():
    scores = cw.score([], [("a", "b")])
    assert list(scores.as_dict().values()) == [0, 0, 0, 0, 0.5, 0.5, 0.5, 0, 0, 1, 1]


def test_undirected_edge_claims_both_directions():
    edges = pd.DataFrame({"source": ["b"], "target": ["a"], "kind": ["undirected"]})
    assert counts(cw.score(edges, [("a", "b"), ("b", "c")])) == [1, 1, 1, 3]
    assert counts(cw.score(edges, [("a", "b"), ("b", "c")], directed=False)) == [1, 0, 1, 1]


def test_regulators_restrict_the_pairs(graph):
    truth = [("=SUM(A1)", "NA"), ("NA", "007")]
    assert counts(cw.score(graph, truth, regulators=["=SUM(A1)"])) == [1, 0, 0, 3]
    restricted = replace(graph, options=cw.Options(regulators=["=SUM(A1)"]))
    assert counts(cw.score(restricted, truth)) == [1, 0, 0, 3]


@pytest.mark.parametrize("name", ["graph.tsv", "graph.json"])
def test_saved_graph_scores_the_same(graph, tmp_path, name):
    truth = [("=SUM(A1)", "NA"), ("NA", "007")]
    graph.save(tmp_path / name)
    assert cw.score(tmp_path / name, truth) == cw.score(graph, truth)


@pytest.mark.parametrize(
    ("truth", "reason"),
    [
        ([("A", "B")], "NO_SHARED_NAMES"),
        ([("a", "b", 0)], "EMPTY_TRUTH"),
        (["ab"], "INVALID_EDGES"),
    ],
)
def test_refusals(truth, reason):
    with pytest.raises(cw.InvalidInput) as raised:
        cw.score([("a", "b")], truth)
    assert raised.value.reason == reason

"""Discrete information terms and the skeleton search, against slow literal formulas."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest

from causalwire_server.engines.context import Context
from causalwire_server.engines.miic import nml, ranking
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.skeleton import Marginal, Search
from causalwire_server.engines.miic.table import NO_NODE, table_of


@cache
def regret(n, r):
    if n == 0 or r == 1:
        return 1.0
    if r == 2:
        return sum(math.comb(n, j) * (j / n) ** j * (1 - j / n) ** (n - j) for j in range(n + 1))
    return regret(n, r - 1) + n * regret(n, r - 2) / (r - 2)


def literal_term(columns, weights, x, y, given, use_mdl=False, also=()):
    rows = np.flatnonzero(~np.isnan(columns[[x, y, *given, *also]]).any(axis=0))

    def cells(*nodes):
        counts = Counter()
        levels = columns[list(nodes)][:, rows].T.tolist()
        for cell, weight in zip(levels, weights[rows].tolist(), strict=True):
            counts[tuple(cell)] += weight
        return list(counts.values())

    def h(*nodes):
        return sum(n * math.log(n) for n in cells(*nodes, *given))

    def cost(levels_of, *nodes):
        r = len(cells(levels_of))
        return sum(math.log(regret(int(n + 0.5), r)) for n in cells(*nodes, *given))

    information = h(x, y) + h() - h(x) - h(y)
    if use_mdl:
        parameters = (
            (len(cells(x)) - 1) * (len(cells(y)) - 1) * math.prod(len(cells(u)) for u in given)
        )
        return information, parameters * math.log(weights[rows].sum()) / 2
    return information, (cost(x, y) - cost(x) + cost(y, x) - cost(y)) / 2


def samples(rng, size=6, rows=300, levels=3, missing=0.0):
    columns = rng.integers(levels, size=(size, rows)).astype(float)
    for node in range(1, size):
        copied = rng.random(rows) < 0.6
        columns[node, copied] = columns[rng.integers(node), copied]
    columns[rng.random(columns.shape) < missing] = np.nan
    return columns


def measure_of(columns, weights=None, common_weight=1.0, use_mdl=False):
    table = table_of(columns, np.zeros(len(columns), bool), weights, common_weight)
    return Measure(table, use_mdl, Context())


@pytest.mark.parametrize(("n", "r"), [(1, 2), (7, 3), (100, 2), (300, 9), (1000, 40)])
def test_the_regret(n, r):
    assert nml.log_regret(n, r, nml.binary_regrets()) == pytest.approx(math.log(regret(n, r)))


def test_the_regret_does_not_overflow():
    assert 1000 < nml.log_regret(10**6, 5000, nml.binary_regrets()) < np.inf


@pytest.mark.parametrize("seed", range(24))
def test_terms(seed):
    rng = np.random.default_rng(seed)
    columns = samples(rng, levels=[2, 3, 9, 80][seed % 4], missing=0.1 * (seed % 3 == 0))
    weighting, use_mdl = rng.integers(3), bool(rng.integers(2))
    weights = [np.ones(300), np.full(300, 0.371), rng.uniform(0.1, 1, 300)][weighting]
    own = (weights, 1.0) if weighting == 2 else (None, weights[0])
    measure = measure_of(columns, *own, use_mdl)
    for count in range(4):
        x, y, z, *given = rng.permutation(6)[: 3 + count].tolist()
        found = measure.assess("", np.array([[x, y, *given]]))[0]
        expected = literal_term(columns, weights, x, y, given, use_mdl)
        np.testing.assert_allclose(found[:2], expected, atol=1e-8)

        found = measure.assess("", np.array([[x, y, *given]]), middles=np.array([z]))[0]
        if found[ranking.NODE] == z:
            expected = literal_term(columns, weights, x, y, [*given, z], use_mdl)
            np.testing.assert_allclose(found[:2], expected, atol=1e-8)


def test_more_contributors_than_any_code_could_hold():
    columns = np.random.default_rng(0).integers(200, size=(42, 150)).astype(float)
    found = measure_of(columns).assess("", np.arange(42)[None])[0]
    np.testing.assert_allclose(
        found[:2], literal_term(columns, np.ones(150), 0, 1, range(2, 42)), atol=1e-8
    )


def test_a_candidate_whose_holes_bias_the_sample_is_passed_over():
    columns = samples(np.random.default_rng(0), size=3)
    biased, fair = columns.copy(), columns.copy()
    biased[2, columns[0] == 0], fair[2, ::3] = np.nan, np.nan
    for data, node in [(biased, -1), (fair, 2)]:
        found = measure_of(data).assess("", np.array([[0, 1]]), middles=np.array([2]))
        assert found[0, ranking.NODE] == node


def literal_skeleton(columns):
    """Every rank in full, one step at a time."""
    nodes = range(len(columns))

    @cache
    def shared(x, y, given=()):
        information, complexity = literal_term(columns, np.ones(columns.shape[1]), x, y, given)
        return information - complexity if information - complexity > 1e-9 else 0

    edges = {pair: () for pair in itertools.combinations(nodes, 2) if shared(*pair)}

    def best(x, y):
        given, options = edges[x, y], [(0, 0, None)]
        for z in set(nodes) - {x, y, *given}:
            if {(min(v, z), max(v, z)) for v in (x, y)} & edges.keys():
                base = shared(x, y, given)
                leads = np.array([shared(x, z, given), shared(y, z, given)]) - base
                rank = min(base - shared(x, y, (*given, z)), -np.logaddexp(*-leads))
                options += [(round(rank, 9), shared(x, z) + shared(y, z), z)] if rank > 0 else []
        return max(options)

    undecided = {edge: best(*edge) for edge in edges}
    while undecided := {edge: choice for edge, choice in undecided.items() if choice[0]}:
        edge = max(undecided, key=lambda edge: undecided[edge][0])
        edges[edge] += (undecided.pop(edge)[2],)
        if shared(*edge, edges[edge]):
            undecided[edge] = best(*edge)
        else:
            del edges[edge]
    return edges


@pytest.mark.parametrize("seed", range(4))
def test_pruning_and_working_ahead_change_nothing(seed):
    columns = samples(np.random.default_rng(seed), size=8)
    measure, every = measure_of(columns), ~np.eye(8, dtype=bool)
    skeleton = Search(measure, Marginal.of(measure, every, every), False, lambda *_: None).run()
    kept = np.argwhere(np.triu(skeleton.adjacent)).tolist()
    found = {
        (x, y): tuple(u for u in skeleton.contributors_of(x, y) if u != NO_NODE) for x, y in kept
    }
    assert found == literal_skeleton(columns)

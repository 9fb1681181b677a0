"""The choice of a contributor, against working out every term of every candidate."""

import numpy as np
import pytest

from causalwire_server.engines.context import Context
from causalwire_server.engines.miic import measure as measuring
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.ranking import CONTRIBUTION, NODE, RANK
from causalwire_server.engines.miic.skeleton import Marginal, strength_of
from causalwire_server.engines.miic.table import NO_NODE, table_of

NODES = 7


def columns_of(seed, discrete, missing):
    """Each node has two causes, and the first `discrete` have three levels."""
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(NODES, 400))
    for node in range(1, NODES):
        columns[node] += np.tanh(columns[rng.integers(node, size=2)]).sum(axis=0)
    columns[:discrete] = np.digitize(columns[:discrete], [-0.7, 0.7])
    columns[1:][rng.random((NODES - 1, 400)) < missing] = np.nan
    return columns


def measure_of(columns):
    return Measure(table_of(columns, np.ones(len(columns), bool), None, 1.0), False, Context())


def literal_rank(columns, x, y, given, z):
    """On a table of just the rows that have all the nodes."""
    measure = measure_of(columns[:, ~np.isnan(columns[[x, y, z, *given]]).any(axis=0)])

    def shared(*nodes):
        return max(strength_of(measure.assess("", np.array([[*nodes, *given]]))[0]), 0)

    base = shared(x, y)
    leads = np.array([shared(x, z), shared(y, z)]) - base
    return min(base - shared(x, y, z), -np.logaddexp(*-leads))


@pytest.mark.parametrize("remembered", [0, 2**20])
@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("discrete", [0, 4, NODES])
def test_the_best_candidate_is_found(discrete, missing, remembered, monkeypatch):
    monkeypatch.setattr(measuring, "_MOST_REMEMBERED", remembered)
    columns = columns_of(discrete, discrete, missing)
    measure, every = measure_of(columns), ~np.eye(NODES, dtype=bool)
    Marginal.of(measure, every, every)
    edges = [(0, 5), (2, 6), (3, 4), (4, 6), (5, 6, 1), (3, 6, 0), (4, 5, 2)]
    nodes = np.array([(*edge, NO_NODE)[:3] for edge in edges])
    candidates = (nodes[:, :, None] != np.arange(NODES)).all(axis=1)
    found = measure.assess("", nodes, candidates=candidates)

    assert found[:, RANK].any()
    for (x, y, *given), allowed, result in zip(edges, candidates, found, strict=True):
        middles = np.flatnonzero(allowed)
        alone = measure.assess("", np.tile([x, y, *given], (len(middles), 1)), middles=middles)
        fair = {int(each[NODE]): each[CONTRIBUTION] for each in alone if each[NODE] != NO_NODE}
        ranks = {z: literal_rank(columns, x, y, given, z) for z in fair} | {NO_NODE: 0}
        assert result[RANK] == pytest.approx(max(ranks.values()), abs=1e-8)
        assert result[RANK] == pytest.approx(ranks[result[NODE]], abs=1e-8)
        assert result[CONTRIBUTION] == pytest.approx(fair.get(result[NODE], 0))

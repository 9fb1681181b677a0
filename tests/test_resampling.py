import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from causalwire.call import Plan
from causalwire_server.analysis.pipeline import analyse
from causalwire_server.engines.context import Context


def linked(*shape):
    """x0 drives x1, and the rest are unrelated."""
    values = np.random.default_rng(0).normal(size=(*shape, 4))
    values[..., 1:, 1] += values[..., :-1, 0]
    return values


def note(graph, code):
    return next(each for each in graph.notes if each.code == code)


@pytest.mark.parametrize(
    ("shape", "engine", "how"),
    [
        ((200,), cw.Auto(), "blocks"),
        ((2, 100), cw.FModel(), "blocks"),
        ((9, 20), cw.DBN(), "6 of the 9 series"),
        ((200,), cw.Consensus(), "blocks"),
    ],
)
def test_real_edges_recur_and_nothing_else_changes(shape, engine, how):
    graph = cw.infer(linked(*shape), engine, all_pairs=True, resamples=8)
    shares = graph.edges.pop("resample_share")
    assert shares[0] == 1
    assert shares[1:].mean() < 0.1
    assert how in note(graph, "RESAMPLED")
    pd.testing.assert_frame_equal(
        graph.edges, cw.infer(linked(*shape), engine, all_pairs=True).edges
    )


def test_an_undirected_edge_recurs_among_rows():
    values = np.random.default_rng(0).normal(size=(300, 3))
    values[:, 1] += values[:, 0]
    graph = cw.infer(values, cw.MIIC(), resamples=5)
    assert graph.edges[["kind", "resample_share"]].to_numpy().tolist() == [["undirected", 1]]
    assert "rows" in note(graph, "RESAMPLED")


def test_shares_follow_the_seed_and_not_the_threads():
    def shares(seed, threads):
        options = {"all_pairs": True, "resamples": 20, "seed": seed, "fdr": 0.5}
        job = Plan.of(cw.Granger(), options).call(linked(100)).jobs[0]
        return analyse(job, Context(lambda: threads)).edges.resample_share.tolist()

    assert shares(1, 1) == shares(1, 3) != shares(2, 1)


def test_refused_resamples_are_counted():
    graph = cw.infer(linked(70), cw.Granger(lags=10), all_pairs=True, resamples=4)
    assert "refused 4" in note(graph, "RESAMPLES_REFUSED")
    assert not graph.edges.resample_share.any()


def test_progress_is_reported_and_a_timeout_stops_the_work():
    seen = []
    with pytest.raises(cw.DeadlineExceeded):
        cw.infer(linked(500), cw.Granger(), resamples=10_000, timeout=1.5, progress=seen.append)
    assert {each.stage for each in seen if each.total == 10_000} == {"Resampling"}

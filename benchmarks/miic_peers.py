"""pgmpy's PC and hill climbing, each in a process of its own so that it can be given up on."""

import logging
import multiprocessing
import time
import warnings
from contextlib import suppress

import pandas as pd
import psutil

from benchmarks import miic_runs

METHODS = ("PC", "Hill climbing")


def learn(method, name, patience):
    """The network and the seconds that it took, or None if that is over `patience`."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_learn, args=(method, name, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(patience) else None
    finally:
        # PC starts workers of its own, which would outlive it and slow what is timed next.
        with suppress(psutil.NoSuchProcess):
            learner = psutil.Process(process.pid)
            for each in [*learner.children(recursive=True), learner]:
                each.kill()
        process.join()


def _learn(method, name, pipe):
    from pgmpy.causal_discovery import PC, HillClimbSearch

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    data, is_discrete = miic_runs.dataset(name), miic_runs.RUNS[name].is_discrete
    frame = pd.DataFrame(data.values, columns=data.variables)
    frame = frame.astype(int).astype("category") if is_discrete else frame
    common = {"return_type": "pdag", "show_progress": False}
    if method == "PC":
        search = PC(ci_test="chi_square" if is_discrete else "pearsonr", **common)
    else:
        search = HillClimbSearch(scoring_method="bic-d" if is_discrete else "bic-g", **common)
    pipe.send("The imports and the reading are not timed.")
    start = time.perf_counter()
    graph = search.fit(frame).causal_graph_
    seconds = time.perf_counter() - start
    edges = [(*edge, "directed") for edge in graph.directed_edges]
    edges += [(*edge, "undirected") for edge in graph.undirected_edges]
    pipe.send(
        (miic_runs.network(pd.DataFrame(edges, columns=["source", "target", "kind"])), seconds)
    )

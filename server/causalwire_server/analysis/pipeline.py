"""The one path from a job to its graph, for a server's workers and for embedded use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from causalwire.call import Job
from causalwire.dataset import Dataset
from causalwire.graph import Graph
from causalwire.options import (
    DBN,
    MIIC,
    Auto,
    BayesianEngine,
    Consensus,
    Engine,
    FModel,
    Granger,
    GrangerMethod,
    Options,
)
from causalwire_server.analysis import consensus
from causalwire_server.analysis.auto import choose_engine
from causalwire_server.analysis.prepare import prepare
from causalwire_server.analysis.resampling import with_shares
from causalwire_server.analysis.running import run_engine
from causalwire_server.analysis.select import to_graph
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Problem, Scores


def answer(jobs: Sequence[Job], context: Context) -> Graph:
    """The graph of one job, or the changes from a first job to a second."""
    if len(jobs) == 1:
        return analyse(jobs[0], context)
    from causalwire_server.analysis.comparison import compare

    return compare(jobs[0], jobs[1], context)


def analyse(job: Job, context: Context) -> Graph:
    problem, engine = prepare(job), job.engine
    if isinstance(engine, Auto):
        engine, note = choose_engine(problem, engine, context)
        problem = problem.noting(note)
    scores = _run(problem, engine, context)
    if count := job.options.resamples:
        scores = with_shares(scores, problem, engine, _run, count, context)
    context.check()
    graph = to_graph(scores, job)
    if isinstance(engine, BayesianEngine) and engine.parameters:
        # Imported late, as engines are: it loads their compiled code.
        from causalwire_server.analysis.fitting import fit_model

        model, notes = fit_model(scores, job.dataset, engine, context)
        return replace(graph, model=model, notes=[*graph.notes, *notes])
    return graph


def _run(problem: Problem, engine: Engine, context: Context) -> Scores:
    if isinstance(engine, Consensus):
        return consensus.run(problem, engine, context)
    return run_engine(problem, engine, context)


def warm_up() -> None:
    """Take every path that imports or compiles, so that no caller waits for that."""
    values = np.random.default_rng(0).normal(size=(60, 3))
    values[1:, 1] += 2 * values[:-1, 0]
    values[5, 2] = np.nan
    engines: list[Engine] = [Granger(method=method) for method in get_args(GrangerMethod)]
    engines += [DBN(), DBN(model="discrete", parameters=True), FModel(), MIIC(), Consensus()]
    for engine in engines:
        analyse(Job(Dataset(values), engine, Options()), Context())
    for table in (np.sign(values), np.column_stack([values, np.sign(values)])):
        analyse(Job(Dataset(table), MIIC(), Options()), Context())

"""The one path from a job to its graph, for a server's workers and for embedded use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalwire.call import Job
from causalwire.dataset import Dataset
from causalwire.graph import Graph
from causalwire.options import SINGLE_ENGINES, Auto, BayesianEngine, Consensus, Engine, Options
from causalwire_server.analysis import consensus
from causalwire_server.analysis.auto import choose_engine
from causalwire_server.analysis.prepare import prepare
from causalwire_server.analysis.resampling import with_shares
from causalwire_server.analysis.running import package_of, run_engine
from causalwire_server.analysis.select import to_graph
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Floats, Problem, Scores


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
    trials: list[tuple[Floats, Engine]] = [(values, Consensus()), (values, Auto(rows="steps"))]
    for kind in SINGLE_ENGINES:
        trials.append((values, kind()))
        # An engine whose defaults leave some compiled loops unused names runs that reach them.
        if rehearsals := getattr(package_of(kind), "rehearsals", None):
            trials += rehearsals(values)
    for table, engine in trials:
        analyse(Job(Dataset(table), engine, Options()), Context())

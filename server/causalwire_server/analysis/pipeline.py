"""The one path from a job to its graph, for a server's workers and for embedded use."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from causalwire.call import Job
from causalwire.dataset import Dataset
from causalwire.graph import Graph
from causalwire.options import DBN, MIIC, Auto, BayesianEngine, FModel, Granger, Options
from causalwire_server.analysis.auto import choose_engine
from causalwire_server.analysis.prepare import prepare
from causalwire_server.analysis.select import to_graph
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Problem, Scores

_Run = Callable[[Problem, Any, Context], Scores]


def analyse(job: Job, context: Context) -> Graph:
    problem, engine = prepare(job), job.engine
    if isinstance(engine, Auto):
        engine, note = choose_engine(problem, engine, context)
        problem = problem.noting(note)
    scores = _runner(engine.name)(problem, engine, context)
    context.check()
    graph = to_graph(scores, job)
    if isinstance(engine, BayesianEngine) and engine.parameters:
        # Imported late, as engines are: it loads their compiled code.
        from causalwire_server.analysis.fitting import fit_model

        model, notes = fit_model(scores, job.dataset, engine, context)
        return replace(graph, model=model, notes=[*graph.notes, *notes])
    return graph


def _runner(name: str) -> _Run:
    """An engine is the `run` of the package that bears its name, imported when first needed."""
    run: _Run = import_module(f"causalwire_server.engines.{name}").run
    return run


def warm_up() -> None:
    """Take every path that imports or compiles, so that no caller waits for that."""
    values = np.random.default_rng(0).normal(size=(60, 3))
    values[1:, 1] += 2 * values[:-1, 0]
    values[5, 2] = np.nan
    engines = [Granger(), Granger(method="lasso"), DBN(), FModel(), MIIC()]
    engines += [DBN(model="discrete", parameters=True)]
    for engine in engines:
        analyse(Job(Dataset(values), engine, Options()), Context())
    for table in (np.sign(values), np.column_stack([values, np.sign(values)])):
        analyse(Job(Dataset(table), MIIC(), Options()), Context())

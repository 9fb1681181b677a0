"""Run one engine, as the whole of a job or as one attempt among many."""

import threading
from collections.abc import Callable
from copy import copy
from importlib import import_module
from types import ModuleType

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.options import MIIC, Consensus, Engine
from causalwire_server.engines.context import SECONDS_BETWEEN_CHECKS, Context
from causalwire_server.engines.problem import Problem, Scores

Run = Callable[[Problem, Engine, Context], Scores]


def package_of(kind: type[Engine]) -> ModuleType:
    """An engine is the package that bears its name, imported when first needed."""
    return import_module(f"causalwire_server.engines.{kind.name}")


def run_engine(problem: Problem, engine: Engine, context: Context) -> Scores:
    run: Run = package_of(type(engine)).run
    return run(problem, engine, context)


def takes_steps(engine: Engine) -> bool:
    """Whether the settings say that rows are steps in time, rather than independent samples."""
    if isinstance(engine, Consensus) and engine.engines:
        return any(map(takes_steps, engine.engines))
    return not isinstance(engine, MIIC) or bool(engine.temporal)


def attempt(work: Callable[[Context], Scores], context: Context) -> Scores | InvalidInput:
    """Do work whose refusal the job can outlive.

    An error in `Context.map` raises the stop flag, so the work gets a flag of its own, to which
    a cancellation of the job is passed on.
    """
    context.check()
    own, finished = copy(context), threading.Event()
    own.stop = np.zeros_like(context.stop)

    def pass_on() -> None:
        while not finished.wait(SECONDS_BETWEEN_CHECKS):
            if context.stop[0]:
                own.stop[0] = 1

    threading.Thread(target=pass_on, daemon=True).start()
    try:
        return work(own)
    except InvalidInput as refusal:
        # Its traceback would keep the work's arrays alive.
        return refusal.with_traceback(None)
    finally:
        finished.set()
        context.check()

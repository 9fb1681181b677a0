"""Choose an engine for the data."""

from causalwire.notes import Note, counted
from causalwire.options import DBN, Engine, Granger
from causalwire_server.engines.lagging import starts_of
from causalwire_server.engines.problem import Problem
from causalwire_server.engines.scaling import is_categorical

_LONGEST_SHORT_SERIES = 50
# Granger tests spend degrees of freedom on every source. That matters less once rows are many.
_ROWS_PER_SOURCE, _ROWS_PER_SOURCE_IN_LONG_DATA, _LONG_DATA = 5, 2.5, 1000


def choose_engine(problem: Problem) -> tuple[Engine, Note]:
    rows, sources = len(problem.values), len(problem.sources)
    length = round(rows / len(starts_of(problem.series)))
    needed = sources * (_ROWS_PER_SOURCE if rows < _LONG_DATA else _ROWS_PER_SOURCE_IN_LONG_DATA)
    shape = f"{counted(rows, 'time point')} for {counted(sources, 'possible source')}"
    if length <= _LONGEST_SHORT_SERIES:
        why = f"the series are short, with {length} points on average"
    elif rows < needed:
        why = f"the data are wide, with {shape}"
    elif is_categorical(problem):
        why = "most variables are categories"
    else:
        return Granger(), _note(
            "conditional Granger causality", f"the series are long, with {shape}"
        )
    return DBN(), _note("the dynamic Bayesian network", why)


def _note(engine: str, why: str) -> Note:
    return Note("ENGINE_CHOSEN", f"Used {engine}, since {why}.")

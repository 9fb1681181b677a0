"""Choose an engine for the data.

The choice rests on the data's shape, or on a test so strict that unrelated series all but never
pass it. So each engine's confidences mean what they would had it been named.
"""

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import DBN, MIIC, Auto, Engine, Granger
from causalwire_server.analysis.probes import curved_link, rows_are_correlated
from causalwire_server.engines.context import Context
from causalwire_server.engines.lagging import starts_of
from causalwire_server.engines.problem import Problem
from causalwire_server.engines.scaling import is_categorical

_FEWEST_ROWS_TO_TELL, _LONGEST_SHORT_SERIES = 20, 50
# Granger tests spend degrees of freedom on every source. That matters less once rows are many.
_ROWS_PER_SOURCE, _ROWS_PER_SOURCE_IN_LONG_DATA, _LONG_DATA = 5, 2.5, 1000
# Beyond this many pairs x rows, the DBN takes minutes where kernel Granger takes seconds.
_MOST_FOR_CURVED_DBN = 20_000_000
_ROWS_PER_SOURCE_FOR_KERNEL = 20


def choose_engine(problem: Problem, settings: Auto, context: Context) -> tuple[Engine, Note]:
    if _rows_are_samples(problem, settings):
        why = "the rows are independent samples"
        if settings.rows is None:
            why = "there is no time axis, and successive rows are uncorrelated"
        return MIIC(temporal=False), _note("MIIC", why)

    rows, sources = len(problem.values), len(problem.sources)
    length = round(rows / len(starts_of(problem.series)))
    needed = sources * (_ROWS_PER_SOURCE if rows < _LONG_DATA else _ROWS_PER_SOURCE_IN_LONG_DATA)
    shape = f"{counted(rows, 'time point')} for {counted(sources, 'possible source')}"
    dbn = "the dynamic Bayesian network"
    if length <= _LONGEST_SHORT_SERIES:
        return DBN(), _note(dbn, f"the series are short, with {length} points on average")
    if rows < needed:
        return DBN(), _note(dbn, f"the data are wide, with {shape}")
    if is_categorical(problem):
        return DBN(), _note(dbn, "most variables are categories")
    context.check()
    if link := curved_link(problem):
        why = f"{link[1]!r} depends on the past of {link[0]!r} in a way that no straight line fits"
        is_large = problem.allowed.size * rows > _MOST_FOR_CURVED_DBN
        if is_large and rows >= _ROWS_PER_SOURCE_FOR_KERNEL * sources:
            return Granger(method="kernel"), _note("kernel Granger causality", why)
        return DBN(model="nonlinear"), _note(f"{dbn} with curves", why)
    why = f"the series are long, with {shape}, and show no curved link"
    return Granger(), _note("conditional Granger causality", why)


def _rows_are_samples(problem: Problem, settings: Auto) -> bool:
    if settings.rows is not None:
        return settings.rows == "samples"
    if problem.times is not None or problem.series[-1] > problem.series[0]:
        return False
    if len(problem.values) < _FEWEST_ROWS_TO_TELL:
        raise InvalidInput(
            f"Too few points: the table has no time column, and {len(problem.values)} rows cannot "
            "show whether they are a time series. Add rows or a time column, or say which with "
            "rows='steps' or rows='samples' (--rows).",
            "TOO_FEW_POINTS",
        )
    if rows_are_correlated(problem):
        raise InvalidInput(
            "The table has no time column, yet successive rows are correlated. Is it a time "
            "series, or independent samples that were sorted? Say which with "
            "cw.Auto(rows='steps') or cw.Auto(rows='samples'); on the command line, "
            "--rows steps or --rows samples.",
            "AMBIGUOUS_ROWS",
        )
    return True


def _note(engine: str, why: str) -> Note:
    return Note("ENGINE_CHOSEN", f"Used {engine}, since {why}.")

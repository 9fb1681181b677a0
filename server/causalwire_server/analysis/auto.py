"""Choose an engine for the data."""

from causalwire.notes import Note
from causalwire.options import Engine, Granger
from causalwire_server.engines.problem import Problem


def choose_engine(problem: Problem) -> tuple[Engine, Note]:
    return Granger(), Note("ENGINE_CHOSEN", "Used conditional Granger causality.")

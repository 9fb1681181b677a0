"""MIIC: multivariate information-based inductive causation."""

import numpy as np

from causalwire.options import MIIC
from causalwire_server.engines.miic.engine import run
from causalwire_server.engines.problem import Floats

__all__ = ["rehearsals", "run"]


def rehearsals(values: Floats) -> list[tuple[Floats, MIIC]]:
    """A discrete table, and a mixed one."""
    return [(np.sign(values), MIIC()), (np.column_stack([values, np.sign(values)]), MIIC())]

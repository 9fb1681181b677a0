"""The dynamic Bayesian network: a posterior probability for each edge."""

from causalwire.options import DBN
from causalwire_server.engines.dbn.engine import run
from causalwire_server.engines.problem import Floats

__all__ = ["rehearsals", "run"]


def rehearsals(values: Floats) -> list[tuple[Floats, DBN]]:
    return [(values, DBN(model="discrete", parameters=True))]

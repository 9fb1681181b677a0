"""The dynamic Bayesian network: a posterior probability for each edge."""

from causalwire_server.engines.dbn.engine import run

__all__ = ["run"]

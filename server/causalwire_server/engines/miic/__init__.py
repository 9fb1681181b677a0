"""MIIC: multivariate information-based inductive causation."""

from causalwire_server.engines.miic.engine import run

__all__ = ["run"]

"""Granger tests with few controls: those that a penalised fit picks or, pairwise, none."""

from causalwire_server.engines.granger.sparse.engine import run

__all__ = ["run"]

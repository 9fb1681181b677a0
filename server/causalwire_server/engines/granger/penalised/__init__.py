"""Lasso and elastic-net Granger: a sparse fit picks what each pair's test conditions on."""

from causalwire_server.engines.granger.penalised.engine import run

__all__ = ["run"]

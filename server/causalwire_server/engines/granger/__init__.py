"""Granger causality: does a source's past improve the forecast of a target?"""

from causalwire_server.engines.granger.engine import run

__all__ = ["run"]

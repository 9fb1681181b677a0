"""Test how each edge differs between two conditions."""

from causalwire_server.engines.difference.contrast import CHANGES
from causalwire_server.engines.difference.engine import run
from causalwire_server.engines.difference.plan import CONDITIONS

__all__ = ["CHANGES", "CONDITIONS", "run"]

"""Information terms that involve continuous nodes, which are binned afresh for each term."""

from causalwire_server.engines.miic.binning.terms import Binning

__all__ = ["Binning"]

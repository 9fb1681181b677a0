"""Fit the parameters of the selected edges, once an engine has chosen them."""

from causalwire_server.analysis.fitting.fit import fit_model

__all__ = ["fit_model"]

"""Causal graphs with confidences from time series.

>>> import causalwire as cw
>>> graph = cw.infer(cw.read("expression.tsv"))
>>> graph.edges
"""

from importlib import import_module
from typing import TYPE_CHECKING

from causalwire.errors import (
    Cancelled,
    DeadlineExceeded,
    Error,
    InternalError,
    InvalidInput,
    LimitExceeded,
    Unavailable,
)
from causalwire.notes import Note, Progress
from causalwire.options import DBN, MIIC, Auto, Consensus, FModel, Granger, Options
from causalwire.version import __version__

if TYPE_CHECKING:
    from causalwire import aio
    from causalwire.client import Client
    from causalwire.dataset import Categories, Dataset
    from causalwire.embedded import compare, infer
    from causalwire.graph import Graph
    from causalwire.model import Model
    from causalwire.readers import read
    from causalwire.scoring import Scores, score
    from causalwire.simulation import simulate
    from causalwire.wire.description import Description
else:
    # These need numpy, pandas or gRPC, which `causalwire --help` should not wait for.
    _MODULE_OF = {
        "Categories": "dataset",
        "Client": "client",
        "Dataset": "dataset",
        "Description": "wire.description",
        "Graph": "graph",
        "Model": "model",
        "Scores": "scoring",
        "compare": "embedded",
        "infer": "embedded",
        "read": "readers",
        "score": "scoring",
        "simulate": "simulation",
    }

    def __getattr__(name: str) -> object:
        if name == "aio":
            return import_module("causalwire.aio")
        if name in _MODULE_OF:
            return getattr(import_module(f"causalwire.{_MODULE_OF[name]}"), name)
        raise AttributeError(f"module 'causalwire' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "DBN",
    "MIIC",
    "Auto",
    "Cancelled",
    "Categories",
    "Client",
    "Consensus",
    "Dataset",
    "DeadlineExceeded",
    "Description",
    "Error",
    "FModel",
    "Granger",
    "Graph",
    "InternalError",
    "InvalidInput",
    "LimitExceeded",
    "Model",
    "Note",
    "Options",
    "Progress",
    "Scores",
    "Unavailable",
    "__version__",
    "aio",
    "compare",
    "infer",
    "read",
    "score",
    "simulate",
]

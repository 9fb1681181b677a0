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
    Unauthenticated,
    Unavailable,
)
from causalwire.notes import Note, Progress
from causalwire.options import DBN, MIIC, Auto, Consensus, FModel, Granger, Options
from causalwire.version import __version__

if TYPE_CHECKING:
    from causalwire import aio
    from causalwire.batch import Outcome
    from causalwire.client import Client
    from causalwire.dataset import Categories, Dataset
    from causalwire.embedded import compare, infer, infer_many, watch
    from causalwire.graph import Graph
    from causalwire.model import Model
    from causalwire.readers import read
    from causalwire.scoring import Scores, score
    from causalwire.simulation import simulate
    from causalwire.watching import Update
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
        "Outcome": "batch",
        "Scores": "scoring",
        "Update": "watching",
        "compare": "embedded",
        "infer": "embedded",
        "infer_many": "embedded",
        "read": "readers",
        "score": "scoring",
        "simulate": "simulation",
        "watch": "embedded",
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
    "Outcome",
    "Progress",
    "Scores",
    "Unauthenticated",
    "Unavailable",
    "Update",
    "__version__",
    "aio",
    "compare",
    "infer",
    "infer_many",
    "read",
    "score",
    "simulate",
    "watch",
]

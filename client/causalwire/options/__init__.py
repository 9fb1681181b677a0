"""The engines and their options.

An option is declared here and, under the same name, in the proto. Its check, its flag, its help
text and its conversion to and from the wire all derive from that declaration.
"""

from causalwire.options.common import CallOptions, Options, Pair
from causalwire.options.consensus import Consensus
from causalwire.options.declaration import _Settings, build, option
from causalwire.options.engines import (
    DBN,
    MIIC,
    SINGLE_ENGINES,
    Auto,
    BayesianEngine,
    Engine,
    FModel,
    Granger,
    GrangerMethod,
    PriorEdge,
)

_ALL: tuple[type[Engine], ...] = (Auto, *SINGLE_ENGINES, Consensus)
ENGINES = {engine.name: engine for engine in _ALL}

__all__ = [
    "DBN",
    "ENGINES",
    "MIIC",
    "SINGLE_ENGINES",
    "Auto",
    "BayesianEngine",
    "CallOptions",
    "Consensus",
    "Engine",
    "FModel",
    "Granger",
    "GrangerMethod",
    "Options",
    "Pair",
    "PriorEdge",
    "_Settings",
    "build",
    "option",
]

"""The discrete dynamic Bayesian network, and what every model of discrete variables shares.

`levels` cuts numbers, `steadying` first removes what would make unrelated ones agree, and `design`
lays out the lagged levels. `family` averages over parents for any such model; `engine` and `bdeu`
are the model with a full table.
"""

from causalwire_server.engines.discrete.engine import run

__all__ = ["run"]

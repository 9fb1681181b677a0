"""The F-model: a target depends on its causes only through F, their signed count.

`count` defines F, `tables` the prior over P(effect | F), and `scoring` the evidence for a cause.
"""

from causalwire_server.engines.fmodel.engine import run

__all__ = ["run"]

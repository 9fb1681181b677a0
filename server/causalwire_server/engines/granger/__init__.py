"""Granger causality: does a source's past improve the forecast of a target?"""

from importlib import import_module

from causalwire.errors import InvalidInput
from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Floats, Problem, Scores

# Imported when first needed, since some load compiled code.
_MODULE_OF = {
    "conditional": "engine",
    "pairwise": "sparse",
    "lasso": "sparse",
    "elastic-net": "sparse",
    "kernel": "engine",
}
_METHODS_WITH = {
    "penalty": ("lasso", "elastic-net"),
    "bootstrap": ("conditional",),
    "frequencies": ("conditional",),
}


def run(problem: Problem, settings: Granger, context: Context) -> Scores:
    for option, methods in _METHODS_WITH.items():
        if getattr(settings, option) and settings.method not in methods:
            raise InvalidInput(
                f"{option} goes with the method {' or '.join(map(repr, methods))}, not with "
                f"{settings.method!r}. Leave it out or change the method.",
                "INVALID_OPTION",
            )
    method = import_module(f"{__name__}.{_MODULE_OF[settings.method]}")
    scores: Scores = method.run(problem, settings, context)
    return scores


def rehearsals(values: Floats) -> list[tuple[Floats, Granger]]:
    """Heavy tails, and several series, which load more than plain data do."""
    return [(values.reshape(2, -1, values.shape[1]) ** 3, Granger(method="lasso"))]

"""The names of a pgmpy network's nodes.

Each ends in a suffix that can be read from the right in only one way, so that no two are alike
whatever the variables are called.
"""

from causalwire.model.continuous import Regression
from causalwire.model.past import Input


def present(target: str) -> str:
    return f"{target}[t]"


def lagged(source: Input, feature: int = 0) -> str:
    """An input's value, or from 1 on its radial basis functions."""
    return f"{source.variable}[t-{source.lag}]" + (f":rbf{feature}" if feature else "")


def partial_sum(target: str, cause_count: int) -> str:
    """The sum of the votes of a target's first so many causes."""
    return f"{target}[t]:sum{cause_count}"


def terms(regression: Regression) -> list[tuple[Input, int, float]]:
    """(input, feature, weight) for each node that a regression has an edge from."""
    return [
        (source, feature, float(weight))
        for source, weights in zip(regression.inputs, regression.weights, strict=True)
        for feature, weight in enumerate(weights)
        if weight or not feature
    ]

"""Choose what to condition each target on, where the rows cannot carry all sources at once."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from causalwire_server.engines.difference.effects import Condition
from causalwire_server.engines.problem import Indices

# The chance that a target takes a parent which is none. Such a parent would fit the noise, and make
# every other source's test too bold.
_LEVEL = 0.05
_ROWS_PER_COEFFICIENT, _MOST_PARENTS = 6, 30


def choose_parents(conditions: Sequence[Condition], target: int) -> Indices:
    """Forward selection by the likelihood ratio of both conditions. Indexes the sources."""
    sources, lags = conditions[0].sources, conditions[0].lags
    if conditions[0].shared is not None:
        return np.arange(len(sources))
    rows = min(int(each.usable[:, target].sum()) for each in conditions)
    bar = chdtri(2 * lags, _LEVEL / len(sources))
    parents = np.zeros(0, np.intp)
    for _ in range(min(rows // (_ROWS_PER_COEFFICIENT * lags) - 1, _MOST_PARENTS)):
        evidence = np.zeros(len(sources))
        for condition in conditions:
            evidence += np.min([each.evidence() for each in condition.effects(target, parents)], 0)
        evidence[parents] = evidence[sources == target] = 0
        if evidence.max() < bar:
            break
        parents = np.append(parents, evidence.argmax())
    return parents

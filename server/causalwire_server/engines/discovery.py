"""Control of the false discovery rate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.problem import Flags, Floats


def q_values(p_values: Floats, tested: Flags) -> Floats:
    """Benjamini-Hochberg: the lowest false discovery rate at which each test is a discovery.

    Entries that are not `tested` stay out of the family, and get 1.
    """
    family = p_values[tested]
    order = np.argsort(family)
    rates = family[order] * len(family) / np.arange(1, len(family) + 1)
    family[order] = np.minimum.accumulate(rates[::-1])[::-1]
    result = np.ones_like(p_values)
    result[tested] = family
    return result


def select_by_posterior(probability: NDArray[np.floating[Any]], scored: Flags, fdr: float) -> Flags:
    """The most probable pairs whose expected share of false ones is at most `fdr`.

    A pair must also be more likely real than not. Otherwise many certain edges would pay for a few
    that the data speak against.
    """
    likely = scored & (probability > 0.5)
    ranked = -np.sort(-probability[likely])
    false_share = np.cumsum(1 - ranked, dtype=float) / np.arange(1, len(ranked) + 1)
    selected: Flags = likely & (probability >= ranked[false_share <= fdr].min(initial=2))
    return selected

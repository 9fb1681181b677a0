"""Control of the false discovery rate."""

import numpy as np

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

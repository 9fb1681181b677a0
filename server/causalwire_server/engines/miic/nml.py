"""The normalised maximum likelihood complexity of a multinomial: L(n, r) = ln C(n, r)."""

from functools import cache

import numpy as np
from scipy.special import gammaln, xlogy

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.problem import Floats

# Up to this count C(n, 2) is summed exactly, and beyond it Szpankowski's approximation is used.
_EXACT_COUNT = 1000


@cache
def binary_regrets() -> Floats:
    """C(n, 2) for each n that is summed exactly."""
    counts = np.arange(_EXACT_COUNT + 1)
    # The sum over j of binom(n, j) (j/n)^j (1 - j/n)^(n - j) is a convolution of k^k / k!.
    scaled = np.exp(xlogy(counts, counts) - gammaln(counts + 1) - counts)
    result: Floats = np.convolve(scaled, scaled)[: len(counts)] / scaled
    return result


@compiled
def log_regret(count: int, levels: int, binary: Floats) -> float:
    """L(count, levels), given `binary_regrets()`. It takes time in proportion to `levels`."""
    if count == 0 or levels < 2:
        return 0.0
    if count < len(binary):
        ratio = binary[count]
    else:
        correction = np.sqrt(8 / (9 * np.pi * count)) + (3 * np.pi - 16) / (36 * np.pi * count)
        ratio = np.sqrt(np.pi * count / 2) * np.exp(correction)
    # C(n, r) overflows, so the recurrence runs on the ratios of successive terms.
    total, product = 0.0, ratio
    for level in range(3, levels + 1):
        ratio = 1 + count / ((level - 2) * ratio)
        product *= ratio
        if product > 1e250:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)  # type: ignore[no-any-return]


def entropies(length: int) -> Floats:
    """h(n) = n ln n, for n below `length`."""
    counts = np.arange(length, dtype=np.float64)
    return np.asarray(xlogy(counts, counts))


def regrets(most_levels: int, length: int) -> Floats:
    """L(n, r) at [r, n], for n below `length`."""
    table = np.empty((most_levels + 1, length))
    _fill_regrets(binary_regrets(), table)
    return table


@compiled
def _fill_regrets(binary: Floats, table: Floats) -> None:
    for levels in range(table.shape[0]):
        for count in range(table.shape[1]):
            table[levels, count] = log_regret(count, levels, binary)

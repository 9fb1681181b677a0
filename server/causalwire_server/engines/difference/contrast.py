"""From two conditions' estimates to the test of their difference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, fdtri

from causalwire.graph import Columns
from causalwire_server.engines.difference.effects import Effects, solve_each
from causalwire_server.engines.granger.columns import f_tail
from causalwire_server.engines.problem import Flags, Floats

CHANGES = ("changed", "gained", "lost")

# An edge counts as present in one condition, for the naming of its change, below this p-value.
_PRESENT = 0.01
# A priori, a target has so many parents, whose pooled statistics have this variance.
_PARENTS, _VARIANCE_OF_EDGES = 1.5, 10.0
# Spread evenly over all pairs, since an edge that flips its sign vanishes from the pooled estimate.
_EVEN_SHARE = 0.25


def contrast(
    first: Sequence[Effects], second: Sequence[Effects], gains: Floats, doubt: Floats
) -> Columns:
    """The columns of one target.

    Args:
        first, second: The plain estimates, and any robust ones. A change must show in all.
        gains: By how much each source's effect would grow in the second condition if the
            variables' noise differed only because they are measured on another scale there.
        doubt: The variance of the logarithm of each gain; 0 where it is taken to be 1.
    """
    a, b = first[0], second[0]
    lags = a.coefficients.shape[1]
    plain = _difference(a, b)
    pairs = [(a, b), (first[-1], second[-1])][: max(len(first), len(second))]
    if (gains != 1).any():
        pairs += [_rescaled(*pair, gains, doubt) for pair in pairs]
    statistic = np.minimum.reduce([_difference(*pair).f_statistic() for pair in pairs])
    p_value, score = f_tail(statistic, lags, plain.freedom)

    significance = plain.coefficients**2 / np.einsum("sll->sl", plain.covariance)
    strongest = np.arange(len(gains)), significance.argmax(axis=1)
    in_a, in_b = (
        each.f_statistic() > fdtri(lags, each.freedom.min(), 1 - _PRESENT) for each in (a, b)
    )
    return {
        "lag": (strongest[1] + 1).astype(np.int16),
        "score": score,
        "change": ((in_b & ~in_a) + 2 * (in_a & ~in_b)).astype(np.int8),
        "weight_a": a.coefficients[strongest],
        "weight_b": b.coefficients[strongest],
        "p_value": p_value,
        "plausibility": _plausibility(a, b),
    }


def _rescaled(a: Effects, b: Effects, gains: Floats, doubt: Floats) -> tuple[Effects, Effects]:
    """With the gains undone. Their error counts in proportion to the effect that both share."""
    a, b = a.times(np.sqrt(gains)), b.times(1 / np.sqrt(gains))
    common = np.sign(a.coefficients) * np.sqrt(np.maximum(a.coefficients * b.coefficients, 0))
    error = np.einsum("s,sa,sb->sab", doubt / 2, common, common)
    return replace(a, covariance=a.covariance + error), replace(b, covariance=b.covariance + error)


def _difference(a: Effects, b: Effects) -> Effects:
    """With Welch and Satterthwaite's degrees of freedom, since each condition has its own noise."""
    covariance = a.covariance + b.covariance
    share = np.einsum("sll->s", solve_each(covariance, a.covariance)) / covariance.shape[1]
    freedom = 1 / (share**2 / a.freedom + (1 - share) ** 2 / b.freedom)
    return Effects(b.coefficients - a.coefficients, covariance, freedom)


def _plausibility(a: Effects, b: Effects) -> Floats:
    """The probability of an edge, judged by the likelihood ratio of one effect common to both.

    Where nothing changed, that is independent of the difference, so it may weight the tests.
    """
    count, lags = a.coefficients.shape
    pooled = np.maximum(a.evidence() + b.evidence() - _difference(a, b).evidence(), 0)
    variance = 1 + (_VARIANCE_OF_EDGES - 1) / lags
    log_ratio = (pooled * (1 - 1 / variance) - lags * np.log(variance)) / 2
    result: Floats = expit(log_ratio + np.log(_PARENTS / count))
    return result


def priorities(plausibility: Floats, tested: Flags) -> Floats:
    """Weights with mean 1 for Benjamini-Hochberg (Genovese, Roeder and Wasserman, 2006)."""
    result: Floats = _EVEN_SHARE + (1 - _EVEN_SHARE) * plausibility / plausibility[tested].mean()
    return result

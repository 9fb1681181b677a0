"""Areas under the precision-recall and ROC curves, without listing the pairs that are tied last."""

import numpy as np
from numpy.typing import NDArray


def areas(
    scores: NDArray[np.float64], is_true: NDArray[np.bool_], true_count: int, pair_count: int
) -> tuple[float, float]:
    """Give the average precision and the AUROC. Pairs of equal score enter the curves together.

    `scores` and `is_true` describe the listed pairs. The counts cover the unlisted ones too.
    """
    _, rank = np.unique(-scores, return_inverse=True)
    found = np.r_[0, np.cumsum(np.bincount(rank, is_true)), true_count]
    called = np.r_[0, np.cumsum(np.bincount(rank)), pair_count]
    average_precision = np.diff(found) @ (found[1:] / called[1:]) / true_count
    if true_count == pair_count:
        return float(average_precision), 0.5
    false_positive_rate = (called - found) / (pair_count - true_count)
    return float(average_precision), float(np.trapezoid(found / true_count, false_positive_rate))

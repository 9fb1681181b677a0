"""Samples as MIIC sees them: nothing but levels and ranks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.problem import Flags, Floats

MISSING = -1


@dataclass(frozen=True)
class Table:
    """Coded samples.

    Attributes:
        codes: Shape (nodes, rows). Each value's rank among its node's distinct values, from 0, or
            `MISSING`.
        level_counts: The number of distinct values of each node.
        is_continuous: Which nodes are binned afresh for every term.
        weights: Each row's weight, or None where all have `common_weight`.
        common_weight: The effective number of samples over the number of rows.
    """

    codes: NDArray[np.int32]
    level_counts: NDArray[np.int64]
    is_continuous: Flags
    weights: Floats | None = None
    common_weight: float = 1.0

"""A system of lagged terms, and its course in time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Source, target, lag and weight, with variables numbered from 0.
Term = tuple[int, int, int, float]


def bump(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-(values**2) / 2)


def coefficients_of(terms: Sequence[Term]) -> NDArray[np.float64]:
    """Shape (lags, sources, targets)."""
    size = 1 + max(max(source, target) for source, target, _, _ in terms)
    coefficients = np.zeros((max(lag for _, _, lag, _ in terms), size, size))
    for source, target, lag, weight in terms:
        coefficients[lag - 1, source, target] = weight
    return coefficients


def spectral_radius(coefficients: NDArray[np.float64]) -> float:
    """Below 1, the linear system is stationary."""
    lags, size, _ = coefficients.shape
    companion = np.eye(lags * size, k=size)
    companion[:, :size] = coefficients.reshape(-1, size)
    return float(np.abs(np.linalg.eigvals(companion)).max())


@dataclass(frozen=True)
class System:
    """Each variable is the sum of its terms and of Gaussian noise with the given variance.

    A term is its weight times the source's earlier value or, if not `linear`, that value's `bump`.
    """

    terms: Sequence[Term]
    variances: Sequence[float]
    linear: bool = True

    def run(self, rng: np.random.Generator, steps: int, series: int = 1) -> NDArray[np.float64]:
        """Shape (steps, series, variables), starting from noise. Linear in the number of terms."""
        size = len(self.variances)
        values = rng.normal(size=(steps, series, size))
        values *= np.sqrt(self.variances)
        sources, targets, lags, weights = map(np.array, zip(*self.terms, strict=True))
        cells, width = values.reshape(-1), series * size
        starts = size * np.arange(series)[:, None]
        reads, writes = starts + sources - lags * width, (starts + targets).ravel()
        for now in range(lags.max() * width, len(cells), width):
            past = cells[now + reads]
            effects = weights * (past if self.linear else bump(past))
            cells[now : now + width] += np.bincount(writes, effects.ravel(), width)
        return values

"""Offsets and polynomial trends, as an orthonormal basis that is never stored in full."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.scaling import sum_of_squares


@dataclass(frozen=True)
class Trends:
    """Functions of time to be regressed out.

    Attributes:
        starts: The first row of each series.
        own: Shape (rows, terms). Each term stands for one basis vector per series: itself on that
            series' rows, and zero elsewhere.
        shared: Shape (rows, terms): basis vectors that span all series.
    """

    starts: Indices
    own: Floats
    shared: Floats

    @classmethod
    def polynomial(
        cls, timeline: Timeline, rows: Indices, own_degree: int, shared_degree: int
    ) -> Self:
        """Each series' own polynomial (degree 0: an offset; -1: none), and one that all share."""
        starts = starts_of(timeline.series[rows])
        lengths = np.diff(starts, append=len(rows))
        time = timeline.elapsed[rows]
        time = 2 * (time - time.min()) / (np.ptp(time) or 1) - 1
        own, shared = np.zeros((2, len(rows), 0))
        for degree in range(max(own_degree, shared_degree) + 1):
            term = time[:, None] ** degree
            # Twice, because one pass of Gram-Schmidt loses orthogonality.
            for _ in range(2 if degree else 0):
                cls(starts, own, shared).remove(term)
            # A term that earlier ones already span, as in a very short series, is left out.
            if degree <= own_degree:
                norms = np.sqrt(np.add.reduceat(term**2, starts)).repeat(lengths, axis=0)
                own = np.hstack([own, term / np.where(norms > 1e-9, norms, np.inf)])
            elif (norm := np.linalg.norm(term)) > 1e-9:
                shared = np.hstack([shared, term / norm])
        if len(starts) == 1:
            own, shared = own[:, :0], np.hstack([own, shared])
        return cls(starts, own, shared)

    @cached_property
    def leverage(self) -> Floats:
        """Each row's squared norm in the basis."""
        result: Floats = (self.own**2).sum(axis=1) + (self.shared**2).sum(axis=1)
        return result

    @cached_property
    def rank(self) -> int:
        return round(float(self.leverage.sum()))

    def coordinates(self, columns: Floats) -> Floats:
        """Shape (basis vectors, columns). The shared terms come last."""
        own = [np.add.reduceat(term[:, None] * columns, self.starts) for term in self.own.T]
        return np.vstack([*own, self.shared.T @ columns])

    def remove(self, columns: Floats) -> Floats:
        """Regress the trends out of `columns`, in place."""
        lengths = np.diff(self.starts, append=len(columns)) if self.own.size else 0
        for term in self.own.T[:, :, None]:
            columns -= term * np.add.reduceat(term * columns, self.starts).repeat(lengths, axis=0)
        if self.shared.size:
            columns -= self.shared @ (self.shared.T @ columns)
        return columns

    def at(self, rows: Indices) -> Floats:
        """Some rows of the basis, without the vectors that are zero on all of them."""
        _, series = np.unique(np.searchsorted(self.starts, rows, "right"), return_inverse=True)
        membership = np.eye(series.max(initial=0) + 1)[series]
        return np.hstack(
            [*(membership * term[rows, None] for term in self.own.T), self.shared[rows]]
        )


class ObservedTrends:
    """Trends fitted to each column's observed rows alone, so that holes cannot bend them."""

    def __init__(self, trends: Trends, observed: Flags) -> None:
        self._observed = observed
        self._terms: list[tuple[Floats, Indices]] = []
        spans = [trends.starts] * trends.own.shape[1] + [trends.starts[:1]] * trends.shared.shape[1]
        for common, starts in zip([*trends.own.T, *trends.shared.T], spans, strict=True):
            term = self.remove(common[:, None] * observed)
            norms = np.sqrt(np.add.reduceat(term**2, starts))
            term /= self._by_row(np.where(norms > 1e-7, norms, np.inf), starts)
            self._terms.append((term, starts))

    def _by_row(self, by_span: Floats, starts: Indices) -> Floats:
        if len(starts) == 1:
            return by_span
        return by_span.repeat(np.diff(starts, append=len(self._observed)), axis=0)

    def coordinates(self, columns: Floats) -> Floats:
        """Shape (basis vectors, columns). The shared terms come last."""
        return np.vstack([np.add.reduceat(term * columns, starts) for term, starts in self._terms])

    def remove(self, columns: Floats) -> Floats:
        """Regress the trends out of `columns`, in place, and zero the holes."""
        columns[~self._observed] = 0
        for term, starts in self._terms:
            columns -= term * self._by_row(np.add.reduceat(term * columns, starts), starts)
        return columns


def detrended(
    values: Floats, observed: Flags, timeline: Timeline, degrees: tuple[int, int]
) -> tuple[Floats, Floats]:
    """What trends of (own, shared) degrees leave, scaled to variance 1; and its size before that.

    Holes come back as zero.
    """
    trends = Trends.polynomial(timeline, np.arange(len(values)), *degrees)
    rest = (trends if observed.all() else ObservedTrends(trends, observed)).remove(values.copy())
    sizes = np.sqrt(sum_of_squares(rest) / np.maximum(observed.sum(axis=0), 1))
    rest /= np.where(sizes > 0, sizes, 1)
    return rest, sizes

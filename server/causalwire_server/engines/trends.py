"""Offsets and polynomial trends, as an orthonormal basis that is never stored in full."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.linalg import lapack

from causalwire_server.engines.context import Context
from causalwire_server.engines.factoring import whiteners_of
from causalwire_server.engines.lagging import Timeline, lagged, starts_of
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.scaling import sum_of_squares

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A term of which earlier ones leave less than this, as in a very short series, is left out.
_LEAST_NORM = 1e-9
_LEAST_OBSERVED_VARIANCE = 1e-12
_CELLS_IN_CACHE, _CELLS_FOR_THREADS = 2**15, 2**20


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
        starts, time = starts_of(timeline.series[rows]), timeline.elapsed[rows]
        own_count = own_degree + 1 if len(starts) > 1 else 0
        powers = np.ones((max(own_degree, shared_degree) + 1, len(rows)))
        if len(powers) > 1:
            low, high = time.min(), time.max()
            powers[1:] = (2 * time - low - high) / (high - low or 1)
            np.multiply.accumulate(powers, out=powers)
        own, shared = powers[:own_count], powers[own_count:]
        if own_count:
            lengths = np.diff(starts, append=len(rows))
            for degree, term in enumerate(own):
                norms = np.sqrt(np.add.reduceat(term**2, starts))
                term /= np.where(norms > _LEAST_NORM, norms, np.inf).repeat(lengths)
                # Twice, because one pass of Gram-Schmidt loses orthogonality.
                for _ in range(2):
                    later = powers[degree + 1 :]
                    later -= term * np.add.reduceat(term * later, starts, 1).repeat(lengths, 1)
        return cls(starts, own.T, _orthonormal(shared.T))

    @cached_property
    def rank(self) -> int:
        return len(self.shared.T) + (round(float((self.own**2).sum())) if self.own.size else 0)

    @cached_property
    def _own_basis(self) -> csr_array:
        return _by_series(self.own, self.starts)

    def coordinates(self, columns: Floats) -> Floats:
        """Shape (basis vectors, columns). The shared terms come last."""
        shared = self.shared.T @ columns
        return np.vstack([self._own_basis @ columns, shared]) if self.own.size else shared

    def remove(self, columns: Floats) -> Floats:
        """Regress the trends out of `columns`, in place."""
        if self.own.size:
            columns -= self._own_basis.T @ (self._own_basis @ columns)
        if self.shared.size:
            coordinates = self.shared.T @ columns
            step = 1 + _CELLS_IN_CACHE // max(columns.shape[1], 1)
            for start in range(0, len(columns), step):
                columns[start : start + step] -= self.shared[start : start + step].dot(coordinates)
        return columns

    def lagged(
        self, values: Floats, rows: Indices, variables_by_lag: list[Indices], context: Context
    ) -> Floats:
        """`lagging.lagged`, without the trends."""
        widths = [len(variables) for variables in variables_by_lag]
        if len(rows) * sum(widths) < _CELLS_FOR_THREADS:
            return self.remove(lagged(values, rows, variables_by_lag))
        design = np.empty((len(rows), sum(widths)))

        def fill(lag: int) -> None:
            part = lagged(values, rows - lag, variables_by_lag[lag : lag + 1])
            design[:, sum(widths[:lag]) : sum(widths[: lag + 1])] = self.remove(part)

        context.map_here("Laying out lags", fill, range(len(widths)))
        return design

    def at(self, rows: Indices) -> Floats:
        """Some rows of the basis, without the vectors that are zero on all of them."""
        if not self.own.size:
            return self.shared[rows]
        _, series = np.unique(np.searchsorted(self.starts, rows, "right"), return_inverse=True)
        membership = np.eye(series.max(initial=0) + 1)[series]
        return np.hstack(
            [*(membership * term[rows, None] for term in self.own.T), self.shared[rows]]
        )

    def on(self, observed: Flags) -> Trends | ObservedTrends:
        """The same trends for columns that may have holes."""
        return self if observed.all() else ObservedTrends(self, observed)


def _orthonormal(terms: Floats) -> Floats:
    """As Gram-Schmidt would give them, up to the first that adds nothing."""
    if not terms.size:
        return terms
    reflections, scales, *_ = lapack.dgeqrf(terms[:, : len(terms)], overwrite_a=True)
    norms = reflections.diagonal()
    count = int(np.logical_and.accumulate(np.abs(norms) > _LEAST_NORM).sum())
    basis: Floats = lapack.dorgqr(reflections, scales)[0][:, :count] * np.sign(norms[:count])
    return basis


def _by_series(terms: Floats, starts: Indices) -> csr_array:
    """Shape (terms x series, rows): each term on one series' rows at a time."""
    # A lone series needs none of this, and the import is slow.
    from scipy.sparse import csr_array

    row_count, count = terms.shape
    bounds = np.append(starts + row_count * np.arange(count)[:, None], terms.size)
    entries = terms.T.ravel(), np.tile(np.arange(row_count), count), bounds
    return csr_array(entries, shape=(count * len(starts), row_count))


class ObservedTrends:
    """Trends fitted to each column's observed rows alone, so that holes cannot bend them."""

    def __init__(self, trends: Trends, observed: Flags) -> None:
        self._observed, self._shared = observed, trends.shared
        row_count, count = trends.shared.shape
        products = (trends.shared[:, :, None] * trends.shared[:, None]).reshape(row_count, -1)
        gram = (observed.T.astype(float) @ products).reshape(observed.shape[1], count, count)

        # Each series' own terms are made orthonormal row by row, and the shared ones through
        # their Gram matrix net of those.
        self._own: list[Floats] = []
        self._overlaps: list[Floats] = []
        if trends.own.size:
            self._lengths = np.diff(trends.starts, append=row_count)
            self._sums = _by_series(np.ones((row_count, 1)), trends.starts)
            shared_sums = _by_series(trends.shared, trends.starts)
        for common in trends.own.T:
            term = self._remove_own(common[:, None] * observed)
            squares = self._sums @ term**2
            norms = np.sqrt(np.where(squares > _LEAST_OBSERVED_VARIANCE, squares, np.inf))
            term /= norms.repeat(self._lengths, axis=0)
            overlap = (shared_sums @ term).reshape(count, *norms.shape)
            gram -= np.einsum("asv,bsv->vab", overlap, overlap)
            self._own.append(term)
            self._overlaps.append(overlap)
        self._whiteners = whiteners_of(gram, _LEAST_OBSERVED_VARIANCE)

    def _remove_own(self, columns: Floats) -> Floats:
        for term in self._own:
            columns -= term * (self._sums @ (term * columns)).repeat(self._lengths, axis=0)
        return columns

    def coordinates(self, columns: Floats) -> Floats:
        """Shape (basis vectors, columns), for columns whose holes are zero."""
        own = [self._sums @ (term * columns) for term in self._own]
        shared = self._shared.T @ columns
        for overlap, along in zip(self._overlaps, own, strict=True):
            shared -= np.einsum("asv,sv->av", overlap, along)
        return np.vstack([*own, np.einsum("vab,bv->av", self._whiteners, shared)])

    def remove(self, columns: Floats) -> Floats:
        """Regress the trends out of `columns`, in place, and zero the holes."""
        columns[~self._observed] = 0
        self._remove_own(columns)
        if self._shared.size:
            whitened = np.einsum("vab,bv->av", self._whiteners, self._shared.T @ columns)
            fitted = self._shared.dot(np.einsum("vab,av->bv", self._whiteners, whitened))
            fitted *= self._observed
            columns -= self._remove_own(fitted)
        return columns


def without(trends: Trends, values: Floats) -> Floats:
    """What the trends leave of values with holes, which stay NaN."""
    observed = ~np.isnan(values)
    return np.where(observed, trends.on(observed).remove(values.copy()), np.nan)


def detrended(
    values: Floats, observed: Flags, timeline: Timeline, degrees: tuple[int, int]
) -> tuple[Floats, Floats]:
    """What trends of (own, shared) degrees leave, scaled to variance 1; and its size before that.

    Holes come back as zero.
    """
    trends = Trends.polynomial(timeline, np.arange(len(values)), *degrees)
    rest = trends.on(observed).remove(values.copy())
    sizes = np.sqrt(sum_of_squares(rest) / np.maximum(observed.sum(axis=0), 1))
    rest /= np.where(sizes > 0, sizes, 1)
    return rest, sizes

"""One short autoregression per variable, under any choice of trends."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from causalwire_server.engines.context import blocks
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.lagging import Timeline, rows_of, starts_of
from causalwire_server.engines.problem import Flags, Floats
from causalwire_server.engines.trends import Trends

# What the ridge and rounding may leave of a standardised variable that is fitted exactly.
_LEFT_BY_RIDGE = 1e-6


class Fits(NamedTuple):
    """One autoregression per variable.

    Attributes:
        total, left: Sums of squares, net of trends.
        saturated: Where the fit is perfect for want of complete rows, and so says nothing.
    """

    trends: Trends
    coefficients: Floats
    precision: Floats
    total: Floats
    left: Floats
    degrees_of_freedom: Floats
    saturated: Flags


class Autoregressions:
    """Each variable on its own lags, over its complete rows."""

    def __init__(self, filled: Floats, observed: Flags, timeline: Timeline) -> None:
        self._timeline = timeline
        self.series_count = len(starts_of(timeline.series))
        self._order, self.rows = 2, timeline.rows(2)
        if len(self.rows) < max(20, 5 * self.series_count):
            self._order, self.rows = 1, timeline.rows(1)
        # With one usable row per series, an offset for each would leave nothing.
        self.has_offsets = len(self.rows) >= 2 * len(starts_of(timeline.series[self.rows]))
        lags = range(self._order + 1)
        self._lags = [rows_of(filled, self.rows - lag) for lag in lags]
        self._complete, self.counts = np.ones((1, 1), bool), np.full(len(filled.T), len(self.rows))
        if not observed.all():
            self._complete = np.all([rows_of(observed, self.rows - lag) for lag in lags], axis=0)
            self._lags = [values * self._complete for values in self._lags]
            self.counts = self._complete.sum(axis=0)
        self._gram = np.empty((len(self.counts), len(lags), len(lags)))
        for one, other in combinations_with_replacement(lags, 2):
            products = np.einsum("tv,tv->v", self._lags[one], self._lags[other])
            self._gram[:, one, other] = self._gram[:, other, one] = products
        self._fitted: dict[tuple[int, int], Fits] = {}

    def under(self, own_degree: int, shared_degree: int) -> Fits:
        """Fit under polynomial trends."""
        degrees = own_degree, shared_degree
        if degrees not in self._fitted:
            trends = Trends.polynomial(self._timeline, self.rows, *degrees)
            self._fitted[degrees] = self.beside(trends)
        return self._fitted[degrees]

    def by_shared_degree(self, own_degree: int, top: int) -> list[Fits]:
        """`under` each shared degree up to `top`, at the cost of one. `own_degree` is 0 or -1."""
        trends = Trends.polynomial(self._timeline, self.rows, own_degree, top)
        constants = int(not trends.own.size)
        plainer = [
            Trends(trends.starts, trends.own, trends.shared[:, : constants + degree])
            for degree in range(top)
        ]
        fits = self._nested([*plainer, trends])
        self._fitted |= {(own_degree, degree): each for degree, each in enumerate(fits)}
        return fits

    def beside(self, trends: Trends) -> Fits:
        """Fit under any functions of time, given on `rows`."""
        return self._nested([trends])[0]

    def _nested(self, ladder: list[Trends]) -> list[Fits]:
        """Fit under trends that each have the first few of the last one's shared terms."""
        basis, counts = ladder[-1].on(self._complete), [each.shared.shape[1] for each in ladder]
        coordinates = np.array([basis.coordinates(values) for values in self._lags])
        common = coordinates.shape[1] - counts[-1] + counts[0]
        by_all, by_some = coordinates[:, :common], coordinates[:, common:]
        gram = (self._gram - np.einsum("atv,btv->vab", by_all, by_all))[None]
        if len(ladder) > 1:
            further = np.einsum("atv,btv->tvab", by_some, by_some).cumsum(axis=0)
            gram = np.concatenate([gram, gram - further])[np.subtract(counts, counts[0])]

        ridge = 1e-3 * EXACT * len(self.rows) * np.eye(self._order)
        precision = np.linalg.inv(gram[..., 1:, 1:] + ridge)
        cross, total = gram[..., 1:, 0], gram[..., 0, 0]
        coefficients = np.einsum("nvab,nvb->nva", precision, cross)
        left = total - np.einsum("nva,nva->nv", coefficients, cross)
        ranks = np.array(counts)[:, None] + (ladder[-1].rank - counts[-1])
        spare = self.counts - self._order - ranks
        if (saturated := (spare < 1) & (left < _LEFT_BY_RIDGE)).any():
            coefficients[saturated], left[saturated] = 0, 0
        freedom = np.maximum(spare, 1.0)
        return list(
            map(Fits, ladder, coefficients, precision, total, left, freedom, saturated, strict=True)
        )

    def has_spare_rows(self, fits: Fits) -> Flags:
        """Where there are enough rows for a perfect fit to mean something."""
        return fits.degrees_of_freedom > self._order

    def plainest_leaving(self, shares: Floats, beyond: tuple[int, int]) -> tuple[int, int] | None:
        """The lowest degrees fitted so far that leave some variable less than its share."""
        bar = np.where(shares > 0, shares * self.counts, -np.inf)
        if (np.array([fits.total for fits in self._fitted.values()]) < bar).any():
            for degrees, fits in sorted(self._fitted.items()):
                if degrees > beyond and ((fits.total < bar) & self.has_spare_rows(fits)).any():
                    return degrees
        return None

    def residuals(self, fits: Fits) -> Floats:
        """Shape (all rows, variables). Zero where they are unknown."""
        weights = np.vstack([np.ones(len(fits.left)), -fits.coefficients.T])
        residuals = np.zeros((len(self._timeline.series), len(fits.left)))
        known = rows_of(residuals, self.rows)
        # In parts, so that the terms of the sum stay in the processor's cache.
        for part in blocks(len(known), 2**15 // len(fits.left)):
            for weight, values in zip(weights, self._lags, strict=True):
                known[part] += weight * values[part]
        fits.trends.on(self._complete).remove(known)
        known[:, fits.saturated] = 0
        if known.base is not residuals:
            residuals[self.rows] = known
        return residuals

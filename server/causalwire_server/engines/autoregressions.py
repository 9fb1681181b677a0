"""One short autoregression per variable, under any choice of trends."""

from dataclasses import dataclass

import numpy as np

from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats
from causalwire_server.engines.regression import EXACT
from causalwire_server.engines.trends import ObservedTrends, Trends


@dataclass(frozen=True)
class Fits:
    """One autoregression per variable. `total` and `left` are sums of squares, net of trends."""

    coefficients: Floats
    precision: Floats
    total: Floats
    left: Floats
    rank: int
    degrees_of_freedom: Floats


class Autoregressions:
    """Each variable on its own lags, over its complete rows."""

    def __init__(self, filled: Floats, observed: Flags, timeline: Timeline) -> None:
        self._timeline = timeline
        self.series_count = len(starts_of(timeline.series))
        self._order = 2 if len(timeline.rows(2)) >= max(20, 5 * self.series_count) else 1
        self.rows = timeline.rows(self._order)
        # With one usable row per series, an offset for each would leave nothing.
        self.has_offsets = len(self.rows) >= 2 * len(starts_of(timeline.series[self.rows]))
        rows_by_lag = self.rows - np.arange(self._order + 1)[:, None]
        self._lags, self._complete = filled[rows_by_lag], observed[rows_by_lag].all(axis=0)
        self.counts = self._complete.sum(axis=0)
        self._has_holes = not self._complete.all()
        if self._has_holes:
            self._lags *= self._complete
        self._gram = np.einsum("atv,btv->vab", self._lags, self._lags)
        self._projections: dict[tuple[int, int], tuple[Trends, Floats]] = {}
        self._totals: dict[tuple[int, int], Floats] = {}

    def _on_complete_rows(self, trends: Trends) -> Trends | ObservedTrends:
        return ObservedTrends(trends, self._complete) if self._has_holes else trends

    def _projection(self, own_degree: int, shared_degree: int) -> tuple[Trends, Floats]:
        key = own_degree, shared_degree
        if key not in self._projections:
            trends = Trends.polynomial(self._timeline, self.rows, *key)
            basis = self._on_complete_rows(trends)
            self._projections[key] = trends, np.stack([basis.coordinates(x) for x in self._lags])
        return self._projections[key]

    def under(self, own_degree: int, shared_degree: int, dropping: int = 0) -> Fits:
        """Fit under some trends, less the highest few of the shared terms."""
        trends, coordinates = self._projection(own_degree, shared_degree)
        degrees = own_degree, shared_degree - dropping
        absent_terms = max(0, shared_degree - max(own_degree, 0) - trends.shared.shape[1])
        dropping = max(0, dropping - absent_terms)
        coordinates = coordinates[:, : coordinates.shape[1] - dropping]
        fits = self._fit(coordinates, trends.rank - dropping)
        self._totals[degrees] = np.where(self.has_spare_rows(fits), fits.total, np.inf)
        return fits

    def beside(self, trends: Trends) -> Fits:
        """Fit under any functions of time, given on `rows`."""
        basis = self._on_complete_rows(trends)
        return self._fit(np.stack([basis.coordinates(x) for x in self._lags]), trends.rank)

    def _fit(self, coordinates: Floats, rank: int) -> Fits:
        gram = self._gram - np.einsum("atv,btv->vab", coordinates, coordinates)
        ridge = 1e-3 * EXACT * len(self.rows) * np.eye(self._order)
        precision = np.linalg.inv(gram[:, 1:, 1:] + ridge)
        coefficients = np.einsum("vab,vb->va", precision, gram[:, 1:, 0])
        left = gram[:, 0, 0] - np.einsum("va,va->v", coefficients, gram[:, 1:, 0])
        freedom = np.maximum(self.counts - self._order - rank, 1.0)
        return Fits(coefficients, precision, gram[:, 0, 0], left, rank, freedom)

    def has_spare_rows(self, fits: Fits) -> Flags:
        """Where there are enough rows for a perfect fit to mean something."""
        enough: Flags = self.counts > 2 * self._order + fits.rank
        return enough

    def plainest_leaving(self, shares: Floats, beyond: tuple[int, int]) -> tuple[int, int] | None:
        """The lowest degrees fitted so far that leave some variable less than its share."""
        for degrees, totals in sorted(self._totals.items()):
            if degrees > beyond and ((totals < shares * self.counts) & (shares > 0)).any():
                return degrees
        return None

    def residuals(self, fits: Fits, own_degree: int, shared_degree: int) -> Floats:
        """Shape (all rows, variables). Zero where they are unknown."""
        trends, _ = self._projection(own_degree, shared_degree)
        weights = np.ascontiguousarray(np.vstack([np.ones(len(fits.left)), -fits.coefficients.T]))
        residuals = np.zeros((len(self._timeline.series), len(fits.left)))
        residuals[self.rows] = self._on_complete_rows(trends).remove(
            np.einsum("atv,av->tv", self._lags, weights)
        )
        return residuals

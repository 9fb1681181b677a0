"""What each variable does on its own: how persistent, trending and heavy-tailed it is."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.regression import EXACT
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import Trends

_MAX_SHARED_DEGREE = 5
_MAX_OWN_DEGREE = 3
_ROWS_PER_TREND_TERM = 12
# The chance, over all variables, of removing a trend that is not there. A needless straight line
# costs one degree of freedom, while a needless curve also absorbs slow signal.
_LINE_LEVEL, _CURVE_LEVEL = 0.1, 0.002
# The 5% points of the Dickey-Fuller statistic, without and with a linear trend.
_DICKEY_FULLER = (-2.86, -3.41)


@dataclass(frozen=True)
class Screening:
    """The findings of one short autoregression per variable.

    Attributes:
        own_degree, shared_degree: The trends that the data call for, as `Trends` takes them.
        trending: Which variables call for them.
        memory: The variance that a variable's past explains, over the variance that it leaves.
        memory_of_changes: The same for its changes from step to step, where they carry on.
        unit_root: Where the Dickey-Fuller test cannot rule one out.
        heavy_tailed: Where the innovations have more kurtosis than chance allows.
        deterministic: Where trends and the variable's own past leave nothing to explain.
        innovations: Shape (rows, variables). Zero where they are unknown.
    """

    own_degree: int
    shared_degree: int
    trending: Flags
    memory: Floats
    memory_of_changes: Floats
    unit_root: Flags
    heavy_tailed: Flags
    deterministic: Flags
    innovations: Floats


def screen(filled: Floats, observed: Flags, timeline: Timeline) -> Screening:
    """Screen standardised values, whose holes `filled` has stand-ins for."""
    series_count = len(starts_of(timeline.series))
    order = 2 if len(timeline.rows(2)) >= max(20, 5 * series_count) else 1
    rows = timeline.rows(order)
    # With one usable row per series, an offset for each would leave nothing.
    has_offsets = len(rows) >= 2 * len(starts_of(timeline.series[rows]))
    models = _Autoregressions(filled, observed, timeline, rows, order)

    own_degree = 0 if has_offsets else -1
    top = min(_MAX_SHARED_DEGREE, len(rows) // _ROWS_PER_TREND_TERM + (len(rows) >= 8))
    shared = [models.under(own_degree, top, dropping=top - degree) for degree in range(top + 1)]
    shared_degree, trending = _degree_called_for(shared)
    if series_count > 1 and has_offsets:
        length = len(rows) // series_count
        top = min(_MAX_OWN_DEGREE, max(length // _ROWS_PER_TREND_TERM, length >= 6))
        own = [shared[shared_degree], *(models.under(d + 1, shared_degree) for d in range(top))]
        own_degree, trending_apart = _degree_called_for(own)
        trending |= trending_apart

    chosen = models.under(own_degree, shared_degree)
    innovations = np.zeros_like(filled)
    innovations[rows] = models.residuals(chosen, own_degree, shared_degree)
    noise = np.maximum(chosen.left, EXACT)
    standard_error = np.sqrt(
        noise / chosen.degrees_of_freedom * np.abs(chosen.precision.sum(axis=(1, 2)))
    )
    reversion = chosen.coefficients.sum(axis=1) - 1
    momentum = (-chosen.coefficients[:, 1:].sum(axis=1)).clip(0, 0.999) * (reversion > -0.2)
    return Screening(
        own_degree,
        shared_degree,
        trending,
        memory=chosen.total / noise - 1,
        memory_of_changes=momentum**2 / (1 - momentum**2),
        unit_root=reversion > _DICKEY_FULLER[int(trending.any())] * standard_error,
        heavy_tailed=_is_heavy_tailed(innovations, models.counts),
        deterministic=(chosen.left <= EXACT * len(rows))
        & (models.counts > 2 * order + chosen.rank),
        innovations=innovations,
    )


@dataclass(frozen=True)
class _Fits:
    """One autoregression per variable. `total` and `left` are sums of squares, net of trends."""

    coefficients: Floats
    precision: Floats
    total: Floats
    left: Floats
    rank: int
    degrees_of_freedom: Floats


class _Autoregressions:
    """Each variable on its own lags, over its complete rows, under any choice of trends."""

    def __init__(
        self,
        filled: Floats,
        observed: Flags,
        timeline: Timeline,
        rows: Indices,
        order: int,
    ) -> None:
        self._timeline, self._rows = timeline, rows
        rows_by_lag = rows - np.arange(order + 1)[:, None]
        self._lags, self._complete = filled[rows_by_lag], observed[rows_by_lag].all(axis=0)
        self.counts = self._complete.sum(axis=0)
        self._trends: dict[tuple[int, int], tuple[Trends, Floats]] = {}
        if not self._complete.all():
            self._centre_complete_rows()
        self._gram = np.einsum("atv,btv->vab", self._lags, self._lags)

    def _centre_complete_rows(self) -> None:
        """Zero the incomplete rows, around each series' own mean so that they look like no jump."""
        starts = starts_of(self._timeline.series[self._rows])
        if 2 * len(starts) > len(self._rows):
            starts = starts[:1]
        counts = np.maximum(np.add.reduceat(self._complete, starts, dtype=np.int64), 1)
        means = np.add.reduceat(self._lags * self._complete, starts, axis=1) / counts
        self._lags -= means.repeat(np.diff(starts, append=len(self._rows)), axis=1)
        self._lags *= self._complete

    def _projection(self, own_degree: int, shared_degree: int) -> tuple[Trends, Floats]:
        key = own_degree, shared_degree
        if key not in self._trends:
            trends = Trends.polynomial(self._timeline, self._rows, *key)
            self._trends[key] = trends, np.stack([trends.coordinates(lag) for lag in self._lags])
        return self._trends[key]

    def under(self, own_degree: int, shared_degree: int, dropping: int = 0) -> _Fits:
        """Fit under some trends, less the highest few of the shared terms."""
        trends, coordinates = self._projection(own_degree, shared_degree)
        absent_terms = max(0, shared_degree - max(own_degree, 0) - trends.shared.shape[1])
        dropping = max(0, dropping - absent_terms)
        coordinates = coordinates[:, : coordinates.shape[1] - dropping]
        gram = self._gram - np.einsum("atv,btv->vab", coordinates, coordinates)
        order = len(self._lags) - 1
        ridge = 1e-3 * EXACT * len(self._rows) * np.eye(order)
        precision = np.linalg.inv(gram[:, 1:, 1:] + ridge)
        coefficients = np.einsum("vab,vb->va", precision, gram[:, 1:, 0])
        left = gram[:, 0, 0] - np.einsum("va,va->v", coefficients, gram[:, 1:, 0])
        rank = trends.rank - dropping
        freedom = np.maximum(self.counts - order - rank, 1.0)
        return _Fits(coefficients, precision, gram[:, 0, 0], left, rank, freedom)

    def residuals(self, fits: _Fits, own_degree: int, shared_degree: int) -> Floats:
        trends, _ = self._projection(own_degree, shared_degree)
        weights = np.vstack([np.ones(len(fits.left)), -fits.coefficients.T])
        residuals = trends.remove(
            np.einsum("atv,av->tv", self._lags, np.ascontiguousarray(weights))
        )
        residuals[~self._complete] = 0
        return residuals


def _degree_called_for(fits_by_degree: list[_Fits]) -> tuple[int, Flags]:
    """Climb to each degree that beats the best so far for some variable, or for their average."""
    degree, trending = 0, np.zeros(len(fits_by_degree[0].left), bool)
    for candidate, richer in enumerate(fits_by_degree[1:], 1):
        plainer = fits_by_degree[degree]
        added = richer.rank - plainer.rank
        if added <= 0:
            continue
        gain = np.maximum(plainer.left - richer.left, 0) / added
        statistic = gain * richer.degrees_of_freedom / np.maximum(richer.left, EXACT)
        p_values = fdtrc(added, richer.degrees_of_freedom, statistic)
        level = _LINE_LEVEL if candidate == 1 else _CURVE_LEVEL
        significant = p_values < level / len(p_values)
        if significant.any():
            degree, trending = candidate, trending | significant
    return degree, trending


def _is_heavy_tailed(innovations: Floats, counts: Indices) -> Flags:
    """Flag the variables whose kurtosis stands out; or all, if only their average does."""
    squares = innovations**2
    counts = np.maximum(counts, 1)
    kurtosis = counts * sum_of_squares(squares) / np.maximum(squares.sum(axis=0), EXACT) ** 2
    excess = (kurtosis - 3 * (counts - 1) / (counts + 1)) / np.sqrt(24 / counts)
    # Sample kurtosis is skewed to the right, hence a bar well above the normal one.
    stands_out: Flags = excess > 2.5 + np.log(len(counts)) / 2
    if not stands_out.any() and excess.mean() * np.sqrt(len(counts)) > 2.5:
        stands_out = excess > 0
    return stands_out

"""What each variable does on its own: how persistent, trending and heavy-tailed it is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from causalwire_server.engines.autoregressions import Autoregressions, Fits
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import detrended

_MAX_SHARED_DEGREE = 5
_MAX_OWN_DEGREE = 3
_ROWS_PER_TREND_TERM = 12
# The chance, over all variables, of removing a trend that is not there. A needless straight line
# costs one degree of freedom, while a needless curve also absorbs slow signal.
_LINE_LEVEL, _CURVE_LEVEL = 0.1, 0.002
# The 5% points of the Dickey-Fuller statistic, without and with a linear trend.
_DICKEY_FULLER = (-2.86, -3.41)
# Trends swamp a variable if they leave less than this share of its variance: sums of squares then
# lose the noise to rounding. Below the second share, what they leave is itself rounding.
_SWAMPED, _ROUNDING = 1e-6, 1e-24
_NO_TRENDS = (-1, 0)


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
    sizes, trending = np.ones(filled.shape[1]), np.zeros(filled.shape[1], bool)
    removed = _NO_TRENDS
    while True:
        models = Autoregressions(filled, observed, timeline)
        degrees, called_for = _choose_trends(models, removed)
        shares = np.where(sizes**2 > _ROUNDING, _SWAMPED, 0)
        swamping = models.plainest_leaving(shares, beyond=removed)
        if swamping is None:
            break
        removed = swamping
        filled, left = detrended(filled, observed, timeline, removed)
        trending |= (left**2 < 100 * _SWAMPED) & (max(removed) > 0) & (sizes**2 > _ROUNDING)
        sizes *= left
    found = _findings(models, *degrees, trending | called_for)
    if removed == _NO_TRENDS:
        return found
    np.multiply(found.innovations, sizes, out=found.innovations)
    vanished = (sizes**2 <= _ROUNDING) & models.has_spare_rows(models.under(*degrees))
    return replace(found, deterministic=found.deterministic | vanished)


def _choose_trends(
    models: Autoregressions, least: tuple[int, int]
) -> tuple[tuple[int, int], Flags]:
    """The (own, shared) degrees, no lower than `least`, and the variables that call for more."""
    row_count = len(models.rows)
    own_degree = 0 if models.has_offsets else -1
    top = min(_MAX_SHARED_DEGREE, row_count // _ROWS_PER_TREND_TERM + (row_count >= 8))
    shared = models.by_shared_degree(own_degree, top)
    shared_degree, trending = _degree_called_for(shared)
    shared_degree = max(shared_degree, least[1])
    if models.series_count > 1 and models.has_offsets:
        length = row_count // models.series_count
        top = min(_MAX_OWN_DEGREE, max(length // _ROWS_PER_TREND_TERM, length >= 6))
        own = [shared[shared_degree], *(models.under(d + 1, shared_degree) for d in range(top))]
        own_degree, trending_apart = _degree_called_for(own)
        trending |= trending_apart
    return (max(own_degree, least[0]), shared_degree), trending


def _findings(
    models: Autoregressions, own_degree: int, shared_degree: int, trending: Flags
) -> Screening:
    chosen = models.under(own_degree, shared_degree)
    innovations = models.residuals(chosen)
    noise = np.maximum(chosen.left, EXACT)
    standard_error = np.sqrt(
        noise / chosen.degrees_of_freedom * np.abs(chosen.precision.sum(axis=(1, 2)))
    )
    reversion = chosen.coefficients.sum(axis=1) - 1
    momentum = (-chosen.coefficients[:, 1:].sum(axis=1)).clip(0, 0.999) * (reversion > -0.2)
    bar = _DICKEY_FULLER[int(trending.any())] * standard_error
    return Screening(
        own_degree,
        shared_degree,
        trending,
        memory=chosen.total / noise - 1,
        memory_of_changes=momentum**2 / (1 - momentum**2),
        unit_root=(reversion > bar) | chosen.saturated,
        heavy_tailed=_is_heavy_tailed(innovations, models.counts),
        deterministic=(chosen.left <= EXACT * len(models.rows)) & models.has_spare_rows(chosen),
        innovations=innovations,
    )


def _degree_called_for(fits_by_degree: list[Fits]) -> tuple[int, Flags]:
    """Climb to each degree that beats the best so far for some variable."""
    ranks = np.array([[fits.trends.rank] for fits in fits_by_degree])
    left = np.array([fits.left for fits in fits_by_degree])
    freedom = np.array([fits.degrees_of_freedom for fits in fits_by_degree])
    telling = ~np.array([fits.saturated for fits in fits_by_degree])
    levels = np.where(np.arange(len(ranks)) == 1, _LINE_LEVEL, _CURVE_LEVEL)[:, None]
    degree, trending = 0, np.zeros(left.shape[1], bool)
    while True:
        added = np.maximum(ranks - ranks[degree], 1)
        statistic = np.maximum(left[degree] - left, 0) / added * freedom / np.maximum(left, EXACT)
        significant = fdtrc(added, freedom, statistic) < levels / len(trending)
        significant &= telling & (ranks > ranks[degree])
        if not significant.any():
            return degree, trending
        degree = int(significant.any(axis=1).argmax())
        trending |= significant[degree]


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

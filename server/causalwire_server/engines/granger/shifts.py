"""Sudden, lasting changes of level, which no polynomial follows."""

import numpy as np

from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Floats, Indices
from causalwire_server.engines.scaling import sum_of_squares
from causalwire_server.engines.trends import Trends

# The largest t statistic of a step reaches 5 on a mere random walk (Zivot and Andrews, 1992).
_LEAST_T = 6.0
_LEAST_ROWS_ON_EACH_SIDE = 10
_ORDER = 2
_LOUDNESS_BY_CHANCE = 3


def find_shifts(
    values: Floats, timeline: Timeline, degrees: tuple[int, int], least_t: float | None = None
) -> tuple[Indices, Indices]:
    """The columns with a shift, and the row at which each one's clearest begins.

    A step at every row is tested in the column's own autoregression, all from running sums.
    With a bar of the caller's own, `least_t`, a jump in that row counts towards the step as well.
    That finds smaller shifts, and also some outliers.
    """
    rows = timeline.rows(_ORDER)
    starts = starts_of(timeline.series[rows])
    lengths = np.diff(starts, append=len(rows))
    ends, positions = (starts + lengths).repeat(lengths), np.arange(len(rows))
    after, before = ends - positions, positions - starts.repeat(lengths)
    inner = np.flatnonzero(np.minimum(after, before) >= _LEAST_ROWS_ON_EACH_SIDE)
    if not inner.size:
        return inner, inner

    def with_steps(columns: Floats) -> Floats:
        """Each column's product with a step from each inner row to the end of its series."""
        sums = columns.cumsum(axis=0)
        products: Floats = sums[ends[inner] - 1] - sums[inner - 1]
        return products

    trends = Trends.polynomial(timeline, rows, *degrees)
    on_trends = with_steps(np.hstack([trends.own, trends.shared]))
    step_squares = after[inner, None] - (on_trends**2).sum(axis=1, keepdims=True)
    # Gram-Schmidt from the oldest lag on, so that the last column to come out is the residual.
    basis: list[Floats] = []
    for lag in range(_ORDER, -1, -1):
        column = trends.remove(values[rows - lag])
        for earlier in basis:
            column -= earlier * np.einsum("tv,tv->v", earlier, column)
        basis.append(column / np.sqrt(np.maximum(sum_of_squares(column), EXACT)))
    step_squares = step_squares - sum(with_steps(column) ** 2 for column in basis[:-1])
    explained = with_steps(basis[-1]) ** 2 / np.maximum(step_squares, 1e-3)

    if least_t:
        jumps = basis[-1][inner]
        explained += np.minimum(jumps**2, 2 * explained) * (jumps * with_steps(basis[-1]) > 0)
    best = explained.max(axis=0)
    t_squared = (len(rows) - trends.rank - _ORDER - 1) * best / np.maximum(1 - best, EXACT)
    places = inner[explained.argmax(axis=0)]
    shifted = t_squared > (least_t or _LEAST_T) ** 2 * _loudness(basis[-1], places)
    return np.flatnonzero(shifted), rows[places[shifted]]


def _loudness(residuals: Floats, places: Indices) -> Floats:
    """Each column's variance near its place over its usual one, since loud noise mimics a step."""
    around = np.arange(-2 * _LEAST_ROWS_ON_EACH_SIDE, 2 * _LEAST_ROWS_ON_EACH_SIDE)[:, None]
    near = np.take_along_axis(residuals, (places + around).clip(0, len(residuals) - 1), axis=0)
    # Medians, which the step itself hardly moves.
    usual = np.maximum(np.median(residuals**2, axis=0), EXACT**2)
    result: Floats = np.maximum(np.median(near**2, axis=0) / usual / _LOUDNESS_BY_CHANCE, 1)
    return result


def cut_at(timeline: Timeline, rows: Indices) -> Timeline:
    """Start a new series at each of `rows`, which gives what follows its own offsets."""
    opens = np.zeros(len(timeline.series), bool)
    opens[starts_of(timeline.series)] = opens[rows] = True
    return Timeline(timeline.follows & ~opens, np.cumsum(opens) - 1, timeline.elapsed)

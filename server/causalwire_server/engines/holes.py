"""Stand-ins for missing predictors. They use the past alone, so no response leaks into them."""

import numpy as np

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.lagging import Timeline, starts_of
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.regression import Regression
from causalwire_server.engines.trends import Trends

_CELLS_PER_BLOCK = 2**19
_CALIBRATION_ROUNDS = 2


def carried_forward(values: Floats, timeline: Timeline) -> Floats:
    """Fill each hole with the series' latest value, or with its mean where there is none yet."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    starts = starts_of(timeline.series)
    filled = np.where(missing, 0, values)
    counts = np.add.reduceat(~missing, starts, dtype=np.int64)
    means = np.add.reduceat(filled, starts) / np.maximum(counts, 1)
    filled[starts] = np.where(missing[starts], means, filled[starts])
    missing[starts] = False
    latest = np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(filled, latest, axis=0)


def calibrate(design: Floats, holes: Flags, trends: Trends, context: Context) -> None:
    """Replace each hole in `design` by its fit on its row's other predictors.

    What the stand-in misses is then uncorrelated with every predictor, so the coefficients stay
    consistent. A cruder fill lets other variables proxy for the hole, which makes false edges.
    The trends must already have been removed from `design`.
    """
    for _ in range(_CALIBRATION_ROUNDS if holes.any() else 0):
        regression = Regression(design, trends, context)
        precision, null_space = regression.precision, regression.null_space
        if null_space.size:
            # There is next to no precision along exact dependences, such as that between twins.
            # Steps there would magnify rounding in each round, until the dependence is lost.
            precision = precision + precision.diagonal().mean() * (null_space @ null_space.T)
        _move_holes(design, holes, precision, context)
        trends.remove(design)


def _move_holes(design: Floats, holes: Flags, precision: Floats, context: Context) -> None:
    def calibrate_rows(rows: Indices) -> None:
        gradient = design[rows] @ precision
        hole_counts = holes[rows].sum(axis=1)
        for count in np.unique(hole_counts):
            alike = np.flatnonzero(hole_counts == count)
            for batch in blocks(len(alike), _CELLS_PER_BLOCK // count**2):
                these = alike[batch]
                columns = np.nonzero(holes[rows[these]])[1].reshape(-1, count)
                among_holes = precision[columns[:, :, None], columns[:, None, :]]
                step = np.linalg.solve(among_holes, gradient[these[:, None], columns, None])
                design[rows[these, None], columns] -= step[..., 0]

    rows = np.flatnonzero(holes.any(axis=1))
    row_blocks = [rows[block] for block in blocks(len(rows), _CELLS_PER_BLOCK // len(precision))]
    context.map_here("Filling missing predictors", calibrate_rows, row_blocks)

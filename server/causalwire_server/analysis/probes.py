"""Quick looks at the data, for choosing an engine. Each costs a fraction of any engine's work."""

import numpy as np
from scipy.special import ndtri

from causalwire_server.engines.lagging import in_sequence
from causalwire_server.engines.problem import Floats, Problem
from causalwire_server.engines.scaling import standardised, sum_of_squares

# The chance, over all pairs, of finding what is not there.
_CORRELATION_LEVEL, _CURVE_LEVEL = 0.01, 1e-4
_LAGS = 3
_FEWEST_ROWS, _MOST_ROWS = 20, 2000
# Pairs x rows x lags. Wider data are probed on fewer rows and lags.
_BUDGET, _FEWEST_ROWS_OF_WIDE_DATA = 100_000_000, 400
_MOST_VARIABLES_CROSSED = 500
# In standard deviations, so that outliers that coincide cannot pass for a finding.
_CLIP = 2.5


def rows_are_correlated(problem: Problem) -> bool:
    """Whether the variables follow their own last value, on average, or any one follows another."""
    values = _tamed(problem.values[:_MOST_ROWS])
    row_count, size = values.shape
    own = np.einsum("tv,tv->v", values[1:], values[:-1]) + 1 / row_count
    # Variables that move together are fewer than they seem.
    some = values[:, :_MOST_VARIABLES_CROSSED]
    redundancy = max(((some.T @ some) ** 2).mean() * size, 1)
    if own.sum() * np.sqrt(row_count / (size * redundancy)) > -ndtri(_CORRELATION_LEVEL / 2):
        return True
    if size > _MOST_VARIABLES_CROSSED:
        return False
    lags = range(1, min(_LAGS, row_count - 2) + 1)
    largest = max(_robust_z(values[:-lag], values[lag:]).max() for lag in lags)
    return bool(largest > -ndtri(_CORRELATION_LEVEL / (4 * _LAGS * size**2)))


def curved_link(problem: Problem) -> tuple[str, str] | None:
    """A source and a target such that a bend in the source's past explains what a line cannot."""
    lags = _LAGS if problem.allowed.size * _MOST_ROWS * _LAGS <= _BUDGET else 1
    most = np.clip(_BUDGET // (problem.allowed.size * lags), _FEWEST_ROWS_OF_WIDE_DATA, _MOST_ROWS)
    problem, timeline = in_sequence(problem.on_rows(slice(most)))
    rows = timeline.rows(_LAGS)
    if len(rows) < _FEWEST_ROWS:
        return None
    values = np.nan_to_num(standardised(problem.values))
    news = _tamed(_unexplained(values[rows], [values[rows - 1], values[rows - 2]]))
    best, link = -ndtri(_CURVE_LEVEL / (2 * lags * problem.allowed.size)), None
    for lag in range(1, lags + 1):
        past = values[rows - lag]
        # A bell, which is even. Any odd link shows up in a linear test.
        bends = _unexplained(np.exp(-(past**2) / 2), [past])
        z = _robust_z(bends[:, problem.sources], news[:, problem.targets]) * problem.allowed
        if z.max() > best:
            source, target = np.unravel_index(z.argmax(), z.shape)
            best, names = z.max(), problem.names
            link = names[problem.sources[source]], names[problem.targets[target]]
    return link


def _tamed(values: Floats) -> Floats:
    """Clipped, centred and of unit length, with holes at 0."""
    clipped = np.nan_to_num(standardised(values)).clip(-_CLIP, _CLIP)
    clipped -= clipped.mean(axis=0)
    result: Floats = clipped / np.sqrt(sum_of_squares(clipped) + 1e-300)
    return result


def _unexplained(columns: Floats, predictors: list[Floats]) -> Floats:
    """Each column's residuals on a constant and on the matching column of each predictor."""
    columns, *rest = (each - each.mean(axis=0) for each in (columns, *predictors))
    while rest:
        predictor = rest.pop()
        predictor /= np.sqrt(sum_of_squares(predictor) + 1e-12)
        for each in (columns, *rest):
            each -= predictor * np.einsum("tv,tv->v", predictor, each)
    # What is left of a variable with two values is only rounding.
    return np.where(sum_of_squares(columns) > 1e-9, columns, 0)


def _robust_z(first: Floats, second: Floats) -> Floats:
    """The size of each pair's correlation, in standard errors that allow for uneven noise."""
    x, y = first.astype(np.float32), second.astype(np.float32)
    result: Floats = np.abs(x.T @ y) / np.sqrt((x * x).T @ (y * y) + 1e-30)
    return result

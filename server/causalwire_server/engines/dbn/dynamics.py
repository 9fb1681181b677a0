"""One variable's own dynamics, as a Kalman filter.

A hidden level relaxes towards what its inputs dictate, is jostled by process noise, and is measured
with error. Two numbers fix this: `memory`, the share of a disturbance that outlasts a typical step,
and `error_share`, the measurement's share of all noise. The filter is linear, so it turns a target
and its possible inputs into an ordinary regression with independent errors, whatever the intervals
and the holes.

`intervals` are in typical steps, and 0 at each row where the filter starts afresh.
"""

import numpy as np

from causalwire_server.engines.compiled import compiled, inlined
from causalwire_server.engines.problem import Floats

# Rows of the array that `run_filter` fills. An input u leaves the trace c = CARRY c' + GAIN u,
# which enters the regression as SCALE c, against the response INNOVATION. Where a row gives no
# response, SCALE is 0.
CARRY, GAIN, SCALE, INNOVATION, LEVEL, LEVEL_VARIANCE, RETAINED, DRIFT_VARIANCE = range(8)
FILTER_ROWS = 8


@inlined
def _over(interval: float, memory: float) -> tuple[float, float, float]:
    """What is retained, what an input adds, and the process noise: all relative to one step."""
    if interval == 1:
        return memory, 1.0, 1.0
    if memory == 1:
        return 1.0, interval, interval
    retained = memory**interval
    return retained, (1 - retained) / (1 - memory), (1 - retained**2) / (1 - memory**2)


@compiled
def run_filter(
    values: Floats, intervals: Floats, memory: float, error_share: float, out: Floats
) -> None:
    """Filter one variable with no inputs. The first value after each start is taken as given."""
    level = variance = unexplained = 0.0
    started = False
    for row in range(len(values)):
        value = values[row]
        for kind in range(FILTER_ROWS):
            out[kind, row] = 0
        if intervals[row] == 0 or not started:
            started = not np.isnan(value)
            level, variance, unexplained = value if started else 0.0, error_share, 0.0
        else:
            retained, gain, noise = _over(intervals[row], memory)
            level *= retained
            variance = retained**2 * variance + noise * (1 - error_share)
            out[CARRY, row], out[GAIN, row] = retained * unexplained, gain
            out[RETAINED, row], out[DRIFT_VARIANCE, row] = retained, variance
            unexplained = 1.0
            if not np.isnan(value):
                precision = 1 / (variance + error_share)
                out[SCALE, row] = np.sqrt(precision)
                out[INNOVATION, row] = (value - level) * out[SCALE, row]
                unexplained = error_share * precision
                level = value - unexplained * (value - level)
                variance *= unexplained
        out[LEVEL, row], out[LEVEL_VARIANCE, row] = level, variance


@compiled
def whiten(inputs: Floats, filtered: Floats, out: Floats) -> None:
    """Turn inputs, shape (rows, inputs), into the first columns of `out`: their predictors."""
    trace = np.zeros(inputs.shape[1])
    for row in range(len(inputs)):
        carry, gain, scale = filtered[CARRY, row], filtered[GAIN, row], filtered[SCALE, row]
        for column in range(len(trace)):
            trace[column] = carry * trace[column] + gain * inputs[row, column]
            out[row, column] = scale * trace[column]


@compiled
def smooth(filtered: Floats, drive: Floats, out: Floats) -> None:
    """The level given all measurements and inputs that add `drive` (Rauch-Tung-Striebel)."""
    trace, predicted = 0.0, np.zeros(len(out))
    for row in range(len(out)):
        trace = filtered[CARRY, row] * trace + filtered[GAIN, row] * drive[row]
        drift_variance = filtered[DRIFT_VARIANCE, row]
        kept = filtered[LEVEL_VARIANCE, row] / drift_variance if drift_variance else 0.0
        out[row] = filtered[LEVEL, row] + kept * trace
        if drift_variance:
            predicted[row] = (
                filtered[RETAINED, row] * out[row - 1] + filtered[GAIN, row] * drive[row]
            )
    for row in range(len(out) - 1, 0, -1):
        if filtered[DRIFT_VARIANCE, row]:
            pull = filtered[RETAINED, row] * filtered[LEVEL_VARIANCE, row - 1]
            out[row - 1] += pull / filtered[DRIFT_VARIANCE, row] * (out[row] - predicted[row])


@compiled
def log_evidence(
    values: Floats, intervals: Floats, inputs: Floats, ridges: Floats, grid: Floats, out: Floats
) -> None:
    """The log marginal likelihood at each (memory, error share) of `grid`, up to a constant.

    Each input's coefficient has a normal prior whose variance is the noise's over its ridge.
    """
    size, row_count = len(ridges), len(values)
    filtered = np.empty((FILTER_ROWS, row_count))
    columns, gram = np.empty((size + 1, row_count)), np.empty((size + 1, size + 1))
    for point in range(len(grid)):
        run_filter(values, intervals, grid[point, 0], grid[point, 1], filtered)
        total, count, product = 0.0, 0, 1.0
        for row in range(row_count):
            columns[size, row] = filtered[INNOVATION, row]
            if filtered[SCALE, row]:
                count += 1
                product *= filtered[SCALE, row]
                if not 1e-200 < product < 1e200:
                    total, product = total + np.log(product), 1.0
        for column in range(size):
            trace = 0.0
            for row in range(row_count):
                trace = filtered[CARRY, row] * trace + filtered[GAIN, row] * inputs[row, column]
                columns[column, row] = filtered[SCALE, row] * trace
        # Cholesky, row by row. The response comes last, so its pivot is the residual.
        for i in range(size + 1):
            for j in range(i + 1):
                entry = ridges[i] if i == j and i < size else 0.0
                for row in range(row_count):
                    entry += columns[i, row] * columns[j, row]
                for k in range(j):
                    entry -= gram[i, k] * gram[j, k]
                gram[i, j] = np.sqrt(max(entry, 1e-12)) if i == j else entry / gram[j, j]
            total -= np.log(gram[i, i]) * (1 if i < size else count)
        out[point] = total + np.log(product)


@compiled
def regress_out(basis: Floats, predictors: Floats) -> None:
    """Remove orthonormal columns from the predictors, in place: numpy would copy them twice."""
    for column in range(basis.shape[1]):
        overlap = np.zeros(predictors.shape[1])
        for row in range(len(basis)):
            for feature in range(len(overlap)):
                overlap[feature] += basis[row, column] * predictors[row, feature]
        for row in range(len(basis)):
            for feature in range(len(overlap)):
                predictors[row, feature] -= basis[row, column] * overlap[feature]

"""The evidence for adding each cause, at each delay and with each sign.

A new cause moves a row's F by its activity a, which is -1, 0 or 1. Any function of three values is
a parabola, so the row's log probability is `flat + a * odd + a^2 * even`. Two matrix products then
score every candidate under every table, and the opposite sign merely negates one of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.averaging.chain import FINISHED, SIZE, Chain, advance
from causalwire_server.engines.averaging.memo import Memo, memorise, recall
from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.elementary import exp, log
from causalwire_server.engines.fmodel.tables import MOST_CAUSES, Tables
from causalwire_server.engines.problem import Floats, Indices

Singles = NDArray[np.float32]


class Causes(NamedTuple):
    """A target and its candidates. Feature 2c is column c as an activator, and 2c + 1 a repressor.

    Attributes:
        activities, squares: Shape (columns, the design's rows).
        rows, response, own_past: As in `Sample`.
        temper: The power to which the likelihood is raised.
    """

    activities: Singles
    squares: Singles
    rows: Indices
    response: Indices
    own_past: Indices
    temper: float


@compiled
def walk(chain: Chain, memo: Memo, causes: Causes, tables: Tables, stop: NDArray[np.uint8]) -> None:
    """Run a chain whose effects are the slope of the table."""
    kept = 0
    while kept != FINISHED and not stop[0]:
        if not recall(memo, chain):
            base = chain.base[: chain.counters[SIZE]]
            _log_factors(causes, tables, base, chain.log_odds, chain.effect)
            memorise(memo, chain)
        kept = advance(chain)


@compiled
def _log_factors(
    causes: Causes, tables: Tables, base: Indices, log_factors: Floats, slopes: Floats
) -> None:
    without, flat, odd, even = _parabolas(causes, tables, base)
    odd_sums, even_sums = np.dot(odd.T, causes.activities.T), np.dot(even.T, causes.squares.T)
    column_count = len(causes.activities)
    for side in range(2):
        sign = 1.0 - 2 * side
        peak = np.full(column_count, -np.inf)
        total, slope = np.zeros(column_count), np.zeros(column_count)
        for table in range(len(flat)):
            for column in range(column_count):
                score = flat[table] + even_sums[table, column] + sign * odd_sums[table, column]
                peak[column] = max(peak[column], score)
        for table in range(len(flat)):
            shift, table_slope = flat[table], tables.slope[table]
            for column in range(column_count):
                score = shift + even_sums[table, column] + sign * odd_sums[table, column]
                weight = exp(score - peak[column])
                total[column] += weight
                slope[column] += weight * table_slope
        for column in range(column_count):
            log_factors[2 * column + side] = peak[column] + log(total[column]) - without
            slopes[2 * column + side] = slope[column] / total[column]


@compiled
def _parabolas(
    causes: Causes, tables: Tables, base: Indices
) -> tuple[float, Floats, Singles, Singles]:
    """The base's log evidence; by table, `flat` with its prior; by row and table, the other two."""
    table_count, temper = len(tables.slope), causes.temper
    present = tables.log_probability[len(base)]
    # Nothing may join a full set, so its scores need only be finite.
    larger = tables.log_probability[min(len(base) + 1, MOST_CAUSES)]
    scores, flat = tables.log_prior.copy(), tables.log_prior.copy()
    odd = np.zeros((causes.activities.shape[1], table_count), np.float32)
    even = np.zeros((causes.activities.shape[1], table_count), np.float32)
    for position in range(len(causes.rows)):
        row, past, level = (
            causes.rows[position],
            causes.own_past[position],
            causes.response[position],
        )
        count = MOST_CAUSES
        for feature in base:
            count += (1 - 2 * (feature % 2)) * int(causes.activities[feature // 2, row])
        now, same = present[past, level, count], larger[past, level, count]
        down = larger[past, level, max(count - 1, 0)]
        up = larger[past, level, min(count + 1, 2 * MOST_CAUSES)]
        for table in range(table_count):
            scores[table] += temper * now[table]
            flat[table] += temper * same[table]
        for table in range(table_count):
            odd[row, table] = temper * (up[table] - down[table]) / 2
            even[row, table] = temper * ((up[table] + down[table]) / 2 - same[table])

    peak, total = -np.inf, 0.0
    for score in scores:
        peak = max(peak, score)
    for score in scores:
        total += exp(score - peak)
    return peak + log(total), flat, odd, even

"""The BDeu score of a full table of probabilities (Heckerman, Geiger and Chickering 1995).

The evidence is a product over rows: the chance of each response, given the rows before it in the
same configuration of the parents. Rows are kept sorted by configuration, so the table is never
stored, however many cells it has.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.averaging.chain import FINISHED, SIZE, Chain, advance
from causalwire_server.engines.averaging.memo import Memo, memorise, recall
from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.discrete.levels import Codes
from causalwire_server.engines.elementary import log
from causalwire_server.engines.problem import Floats, Indices


class Table(NamedTuple):
    """A target and its candidate parents, as compiled code takes them.

    Attributes:
        columns: Shape (features, rows).
        level_counts: One for each feature.
        response: The target's level in each row.
        response_levels: How many levels it has.
        sample_size: The prior's equivalent sample size.
    """

    columns: Codes
    level_counts: Indices
    response: Indices
    response_levels: int
    sample_size: float


@compiled
def walk(chain: Chain, memo: Memo, table: Table, temper: float, stop: NDArray[np.uint8]) -> None:
    """Run a chain over the table's features."""
    kept = 0
    while kept != FINISHED and not stop[0]:
        if not recall(memo, chain):
            log_factors(table, chain.base[: chain.counters[SIZE]], temper, chain.log_odds)
            memorise(memo, chain)
        kept = advance(chain)


@compiled
def log_factors(table: Table, parents: Indices, temper: float, result: Floats) -> None:
    """Write each feature's log Bayes factor for joining `parents`, times `temper`."""
    order, starts = configurations(table, parents)
    pseudocount = table.sample_size
    for parent in parents:
        pseudocount /= table.level_counts[parent]
    most_levels = 1
    for level_count in table.level_counts:
        most_levels = max(most_levels, int(level_count))
    counts = np.zeros((most_levels, table.response_levels + 1), np.int64)
    logs = np.zeros((2, len(order)))

    _fill_logs(logs, pseudocount, table.response_levels)
    without = _score(np.zeros(len(order), np.int8), table.response, order, starts, logs, counts)
    filled_for = 1
    for feature in range(len(result)):
        if table.level_counts[feature] != filled_for:
            filled_for = int(table.level_counts[feature])
            _fill_logs(logs, pseudocount / filled_for, table.response_levels)
        score = _score(table.columns[feature], table.response, order, starts, logs, counts)
        result[feature] = temper * (score - without)


@compiled
def configurations(table: Table, parents: Indices) -> tuple[Indices, Indices]:
    """The rows sorted by their parents' levels, and the bounds of each run of equal ones."""
    row_count = len(table.response)
    order, spare = np.zeros(row_count, np.int64), np.zeros(row_count, np.int64)
    for position in range(row_count):
        order[position] = position
    for parent in parents:
        column, placed = table.columns[parent], 0
        for level in range(table.level_counts[parent]):
            for row in order:
                if column[row] == level:
                    spare[placed] = row
                    placed += 1
        order, spare = spare, order

    starts, run_count = np.zeros(row_count + 1, np.int64), 0
    for position in range(1, row_count):
        for parent in parents:
            if table.columns[parent, order[position]] != table.columns[parent, order[position - 1]]:
                run_count += 1
                starts[run_count] = position
                break
    starts[run_count + 1] = row_count
    return order, starts[: run_count + 2]


@compiled
def _fill_logs(logs: Floats, pseudocount: float, response_levels: int) -> None:
    """By the number of rows seen: the log weight of a cell, and of its whole configuration."""
    for seen in range(logs.shape[1]):
        logs[0, seen] = log(seen + pseudocount / response_levels)
        logs[1, seen] = log(seen + pseudocount)


@compiled
def _score(
    column: Codes, response: Indices, order: Indices, starts: Indices, logs: Floats, counts: Indices
) -> float:
    """With `column` as one more parent. `counts` is zeroed scratch; its last column is totals."""
    score, total = 0.0, np.uint64(counts.shape[1] - 1)
    # Unsigned indices spare a check for negative ones at every access.
    for run in range(len(starts) - 1):
        first, end = np.uint64(starts[run]), np.uint64(starts[run + 1])
        for position in range(first, end):
            row = np.uint64(order[position])
            level, outcome = np.uint8(column[row]), np.uint64(response[row])
            in_cell, in_all = counts[level, outcome], counts[level, total]
            score += logs[0, np.uint64(in_cell)] - logs[1, np.uint64(in_all)]
            counts[level, outcome], counts[level, total] = in_cell + 1, in_all + 1
        for position in range(first, end):
            row = np.uint64(order[position])
            level = np.uint8(column[row])
            counts[level, np.uint64(response[row])] = counts[level, total] = 0
    return score

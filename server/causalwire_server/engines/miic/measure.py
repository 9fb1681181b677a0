"""Evaluate batches of edges on a table, in parallel where that pays."""

from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.miic import counting, memo, ranking
from causalwire_server.engines.miic.binning import Binning
from causalwire_server.engines.miic.partitions import columns_of
from causalwire_server.engines.miic.ranking import COMPLEXITY, INFORMATION, NODE, PENDING, Batch
from causalwire_server.engines.miic.table import NO_NODE, Table
from causalwire_server.engines.miic.terms import Terms
from causalwire_server.engines.problem import Flags, Floats, Indices

# Rough costs, in nanoseconds, which decide only how work is cut into blocks.
_LEAST_BLOCK_COST, _MOST_BLOCK_COST, _USUAL_BLOCK_COUNT = 1e6, 1e7, 16
_LOOK_UP_COST, _CANDIDATE_COST = 100, 10
_BINNING_COST, _COST_PER_BINNED_ROW = 30_000, 30
_CONDITIONING_FACTOR = 5

# Beyond this many, known terms are forgotten between batches: with holes they are countless.
_MOST_REMEMBERED = 2**20
# A candidate takes about this many passes, after which the patience of its edge doubles.
_PASSES_PER_DOUBLING = 3

# The results of a block of edges, and the keys and nodes of the terms that it lacks.
_Outcome = tuple[Floats, memo.Keys, NDArray[np.int32]]


class Measure:
    """The information terms of one table.

    Attributes:
        pairwise: As `ranking.assess` has it. It must be filled in before any ranking.
    """

    def __init__(self, table: Table, use_mdl: bool, context: Context) -> None:
        self.table, self.use_mdl, self.context = table, use_mdl, context
        self.pairwise = np.zeros((0, 0))
        self._columns, self._scorer = columns_of(table), counting.scorer_of(table, use_mdl)
        self._has_holes = table.has_holes()
        self._memo, self._remembered = memo.new_memo(), 0
        is_mixed = table.is_continuous.any()
        self._binning = Binning(table, use_mdl, context.stop) if is_mixed else None

        levels = np.where(table.is_continuous, 0, table.level_counts)
        self._most_levels = int(levels.max())
        counted = 500 + table.codes.shape[1] * min(1, levels.mean() ** 2 / 200)
        self._term_cost = _LOOK_UP_COST + counted * np.mean(~table.is_continuous) ** 2

    def strengths(self, stage: str, x: Indices, y: Indices) -> Floats:
        """The information of some pairs less its complexity, with no contributors."""
        results = self.assess(stage, np.column_stack([x, y]))
        return results[:, INFORMATION] - results[:, COMPLEXITY]

    def assess(
        self,
        stage: str,
        nodes: Indices,
        *,
        candidates: Flags | None = None,
        middles: Indices | None = None,
    ) -> Floats:
        """The results of a `ranking.Batch`."""
        batch = Batch(
            np.ascontiguousarray(nodes, np.int64),
            np.zeros((len(nodes), 0), bool) if candidates is None else candidates,
            (nodes[:, 1] if middles is None else middles).astype(np.int64),
        )
        results = np.zeros((len(nodes), ranking.RESULT_COLUMNS))
        edges = np.arange(len(nodes))
        for passes in count():
            requests = self._pass(
                stage, batch, 2 ** (passes // _PASSES_PER_DOUBLING), edges, results
            )
            if not requests:
                break
            self._work_out(stage, *map(np.concatenate, zip(*requests, strict=True)))
            is_pending = results[edges, NODE] == PENDING
            edges, batch = edges[is_pending], batch.only(is_pending)
        if self._remembered > _MOST_REMEMBERED:
            self._memo, self._remembered = memo.new_memo(), 0
        return results

    def _pass(
        self, stage: str, batch: Batch, patience: int, edges: Indices, results: Floats
    ) -> list[tuple[memo.Keys, NDArray[np.int32]]]:
        """Rank once, into some rows of `results`, and return the requests for unknown terms."""
        is_looked_up = batch.nodes.shape[1] == 2 and not self._has_holes.any()
        candidate_count = np.count_nonzero(batch.candidates) / max(len(edges), 1)
        cost = 2 * self._term_cost
        cost += candidate_count * (_CANDIDATE_COST if is_looked_up else self._term_cost)
        parts = _blocks(len(edges), cost)
        requests, unfilled = [], iter(parts)

        def collect(_: Batch, outcome: _Outcome) -> None:
            results[edges[next(unfilled)]] = outcome[0]
            if len(outcome[1]):
                requests.append(outcome[1:])

        batches = [batch.only(part) for part in parts]
        self.context.fold(stage, partial(self._outcome_of, patience), batches, collect)
        return requests

    def _outcome_of(self, patience: int, batch: Batch) -> _Outcome:
        # A candidate drops out at its first unknown term, and an edge has two terms of its own.
        most = 0
        if self._binning is not None:
            most = int(np.count_nonzero(batch.candidates)) + 2 * len(batch.nodes)
        requests = memo.new_requests(most, batch.nodes.shape[1] - 1)
        terms = Terms(
            self.table.is_continuous,
            self._has_holes,
            self._columns,
            self._scorer,
            self._memo,
            counting.new_workspace(self._columns, self._most_levels),
            requests,
        )
        results = np.zeros((len(batch.nodes), ranking.RESULT_COLUMNS))
        contest = ranking.new_contest(batch.candidates.shape[1] + 1)
        ranking.assess(terms, self.pairwise, batch, patience, contest, results, self.context.stop)
        made = requests.made[0]
        return results, requests.keys[:made].copy(), requests.nodes[:made].copy()

    def _work_out(self, stage: str, keys: memo.Keys, requests: NDArray[np.int32]) -> None:
        assert self._binning is not None
        keys, firsts = np.unique(keys, return_index=True)
        requests = requests[firsts]
        cost = _BINNING_COST + _COST_PER_BINNED_ROW * self.table.codes.shape[1]
        if (requests[:, memo.FIRST_GIVEN :] != NO_NODE).any():
            cost *= _CONDITIONING_FACTOR
        parts = [requests[part] for part in _blocks(len(keys), cost)]
        values = np.concatenate(self.context.map(stage, self._binning.answer, parts))
        self._remembered += len(keys)
        self._memo = memo.remember(self._memo, self._remembered, keys, values)


def _blocks(item_count: int, item_cost: float) -> list[slice]:
    """Enough to keep threads evenly busy, and each worth handing to one."""
    block_cost = item_count * item_cost / _USUAL_BLOCK_COUNT
    block_cost = min(max(block_cost, _LEAST_BLOCK_COST), _MOST_BLOCK_COST)
    return blocks(item_count, int(block_cost / item_cost))

"""Evaluate batches of edges on a table, in parallel where that pays."""

from collections.abc import Sequence

import numpy as np

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.miic import ranking
from causalwire_server.engines.miic.counting import NO_NODE, counter_of
from causalwire_server.engines.miic.ranking import Batch
from causalwire_server.engines.miic.table import Table
from causalwire_server.engines.problem import Flags, Floats, Indices

# Rough costs, in nanoseconds, which decide only how work is cut into blocks.
_BLOCK_COST = 2e6
_COST_PER_BINNED_ROW = 100


class Measure:
    """The information terms of one table.

    Attributes:
        term_cost: That of a typical term, very roughly in nanoseconds.
    """

    def __init__(self, table: Table, use_mdl: bool, context: Context) -> None:
        self.table, self._use_mdl, self.context = table, use_mdl, context
        self._counter = counter_of(table, use_mdl)
        self._mixed = None
        row_count = table.codes.shape[1]
        self.term_cost = 500 + row_count * min(1, table.level_counts.mean() ** 2 / 200)
        if table.is_continuous.any():
            # Imported late, so that discrete tables do not wait for its compiled code.
            from causalwire_server.engines.miic import mixed

            self._mixed = mixed.MixedTerms(table, self._counter, use_mdl, context.stop)
            self.term_cost = _COST_PER_BINNED_ROW * row_count

    @property
    def pairwise(self) -> Floats:
        """The corrected information of each pair. It must be filled in before any ranking."""
        return self._counter.pairwise

    def on(self, table: Table) -> "Measure":
        """The same kind of terms on another table."""
        return Measure(table, self._use_mdl, self.context)

    def strengths(self, stage: str, x: Indices, y: Indices) -> Floats:
        """The information of some pairs less its complexity, with no contributors."""
        results = self.assess(stage, ranking.TERM, np.column_stack([x, y]))
        return results[:, ranking.INFORMATION] - results[:, ranking.COMPLEXITY]

    def assess(
        self,
        stage: str,
        task: int,
        ends: Indices,
        given: Sequence[Sequence[int]] = (),
        candidates: Flags | None = None,
    ) -> Floats:
        """The results of a `ranking.Batch`."""
        padded = np.full((len(ends), max(map(len, given), default=0)), NO_NODE)
        for row, nodes in zip(padded, given, strict=False):
            row[: len(nodes)] = nodes
        if candidates is None:
            candidates = np.zeros((len(ends), 0), bool)
        ends = np.ascontiguousarray(ends, np.int64)
        results = np.zeros((len(ends), ranking.RESULT_COLUMNS))

        def collect(batch: Batch, found: Floats) -> None:
            batch.results[:] = found

        cost = self.term_cost * (1 + np.count_nonzero(candidates) / max(len(ends), 1))
        batches = [
            Batch(task, ends[edges], padded[edges], candidates[edges], results[edges])
            for edges in blocks(len(ends), int(_BLOCK_COST / cost))
        ]
        self.context.fold(stage, self._results_of, batches, collect)
        return results

    def _results_of(self, batch: Batch) -> Floats:
        batch = batch._replace(results=np.zeros_like(batch.results))
        if self._mixed is None:
            ranking.assess_discrete(self._counter, batch, self.context.stop)
        else:
            space, scratch = self._mixed.workspace(), np.zeros((2, len(self.pairwise)))
            ranking.assess(space, batch, self.pairwise, scratch, self.context.stop)
        return batch.results

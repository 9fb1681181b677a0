"""A second opinion on the edges into each continuous variable of a time series.

A few bins of a strong or persistent cause leave much of it unexplained. Unrelated slow variables
then seem to add information, and a weak cause drowns. So each source is also judged by what it
says of the target's *news*: what an additive regression on the target's own past and on its other
causes misses. That needs no bins for the conditioning.
"""

import numpy as np

from causalwire_server.engines.context import Context
from causalwire_server.engines.curves import shapes_of
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.miic.layers import moving_average, normal_scores
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.nodes import Nodes
from causalwire_server.engines.miic.table import table_of
from causalwire_server.engines.miic.temporal import Window
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.screening import screen

# In nats. Every removed pair gets this second chance, so it takes more than the first.
_CLEAR_EVIDENCE = 5.0
_MOST_RESTORED = 3
_VOLATILITY_WINDOW = 21
_ROWS_PER_PREDICTOR = 5


class News:
    def __init__(self, problem: Problem, window: Window, nodes: Nodes, measure: Measure) -> None:
        self._nodes, self._measure, self._rows = nodes, measure, window.rows
        timeline, values = window.timeline, normal_scores(problem.values)
        self._filled = carried_forward(values, timeline)
        innovations = screen(self._filled, ~np.isnan(values), timeline).innovations
        self._innovations = np.where(innovations != 0, innovations, np.nan)[window.rows]
        self._levels = nodes.columns(values, window.rows)
        follows = np.diff(window.rows, prepend=-2) == 1
        self._timeline = Timeline(
            follows, timeline.series[window.rows], timeline.elapsed[window.rows]
        )

    def review(
        self, ends: tuple[Indices, Indices], kept: Flags, score: Floats, may_restore: bool
    ) -> tuple[Flags, Floats]:
        """Cap the scores of the kept links, and restore the lagged ones that clearly inform."""
        nodes, (sources, targets) = self._nodes, ends
        kept, score = kept.copy(), score.copy()
        judged = (nodes.variable[sources] != targets) & ~nodes.is_contextual[sources]

        def review_target(target: int) -> None:
            links = np.flatnonzero(judged & (targets == target))
            variables, is_past = nodes.variable[sources[links]], nodes.lag[sources[links]] > 0

            def evidence(these: Flags, among: Flags) -> Floats:
                causes = sources[links[kept[links] & among]]
                return self._evidence(target, sources[links[these]], causes)

            for _ in range(_MOST_RESTORED * may_restore):
                unlinked = is_past & ~np.isin(variables, variables[kept[links] & is_past])
                found = evidence(unlinked, is_past)
                if found.max(initial=0) >= _CLEAR_EVIDENCE and (kept[links] & ~is_past).any():
                    # A neighbour within the step may be a mediator or a collider, so try both.
                    found = np.minimum(found, evidence(unlinked, kept[links]))
                if found.max(initial=0) < _CLEAR_EVIDENCE:
                    break
                restored = links[unlinked][found.argmax()]
                kept[restored], score[restored] = True, np.inf
            for variable in np.unique(variables[kept[links]]):
                own = variables == variable
                found, mine = evidence(own, ~own & is_past), links[own]
                # The search may have kept a proxy for the lag that really acts.
                best = np.where(is_past[own], found, -1).argmax()
                if (
                    may_restore
                    and (kept[mine] & is_past[own]).any()
                    and not kept[mine[best]]
                    and found[best] > _CLEAR_EVIDENCE
                ):
                    kept[mine[best]], score[mine[best]] = True, np.inf
                score[mine] = np.where(kept[mine], np.minimum(score[mine], found), score[mine])

        continuous = np.unique(targets[judged & self._measure.table.is_continuous[targets]])
        self._measure.context.map_here("Reviewing the edges", review_target, continuous.tolist())
        return kept, score

    def _evidence(self, target: int, sources: Indices, causes: Indices) -> Floats:
        """The corrected information of some nodes on the target's news, given its `causes`."""
        news, table = self._innovations[:, target], self._measure.table
        known = ~np.isnan(news)
        if not sources.size or known.sum() < 2 * _ROWS_PER_PREDICTOR:
            return np.zeros(len(sources))
        # Within a step, only a source's own news can be news to the target.
        columns = np.column_stack([news, self._levels[sources].T])
        is_continuous = np.append(True, table.is_continuous[sources])
        at_once = np.flatnonzero(is_continuous[1:] & (self._nodes.lag[sources] == 0))
        columns[:, at_once + 1] = self._innovations[:, sources[at_once]]

        design = self._design(target, causes, int(known.sum()))
        responses = np.nan_to_num(columns[known][:, is_continuous])
        columns[:, is_continuous] -= design @ np.linalg.lstsq(design[known], responses)[0]
        # Relative to the local noise, since its size can drift in step with a source too.
        local, _ = moving_average(np.abs(columns[:, :1]), self._timeline, _VOLATILITY_WINDOW)
        columns[:, :1] /= np.where(local > 0, local, 1)

        own_table = table_of(columns.T, is_continuous, table.weights, table.common_weight)
        # The targets share out the threads, so each keeps to one.
        measure = Measure(
            own_table, self._measure.use_mdl, Context(stop=self._measure.context.stop)
        )
        others = np.arange(1, len(is_continuous))
        return measure.strengths("Reviewing the edges", others, 0 * others).clip(0)

    def _design(self, target: int, causes: Indices, row_count: int) -> Floats:
        own = self._filled[np.maximum(self._rows[:, None] - [1, 2], 0), target]
        levels = np.column_stack([own[:, 0], np.nan_to_num(self._levels[causes].T)])
        curves = shapes_of(levels, curved=True)
        if _ROWS_PER_PREDICTOR * curves[0].size <= row_count:
            levels = curves.reshape(len(own), -1)
        return np.column_stack([np.ones(len(own)), own[:, 1], levels])

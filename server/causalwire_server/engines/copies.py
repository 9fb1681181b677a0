"""Point out variables that only repeat another, at once or after a delay."""

from functools import partial

import numpy as np

from causalwire.notes import Note, counted
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Floats, Indices, Problem
from causalwire_server.engines.scaling import standardised
from causalwire_server.engines.twins import find_twins, part_twins

_NEARLY_ONE = 1 - 1e-8
# On fewer rows, variables with few values agree by chance. More would add nothing.
_FEWEST_ROWS, _MOST_ROWS = 20, 500
_PAIRS_PER_BLOCK = 2**20
_MOST_NAMED = 5


def mind_copies(problem: Problem, timeline: Timeline, lags: int, context: Context) -> Problem:
    """Leave the pairs among multiples unscored, and note the lagged copies."""
    values = standardised(problem.values)
    observed = ~np.isnan(values)
    if twins := find_twins(np.nan_to_num(values), observed, problem.sources, timeline, (-1, 0)):
        problem = part_twins(problem, twins, "They share the confidence of their other edges")
    return problem.noting(*_on_lagged_copies(problem, timeline, lags, context))


def _on_lagged_copies(
    problem: Problem, timeline: Timeline, lags: int, context: Context
) -> list[Note]:
    rows = timeline.rows(lags)[:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return []
    present = np.nan_to_num(standardised(problem.values[rows]))
    strips = blocks(len(problem.names), _PAIRS_PER_BLOCK // len(problem.names))
    findings = []
    for delay in range(1, lags + 1):
        earlier = np.nan_to_num(standardised(problem.values[rows - delay]))
        later = f"{counted(delay, 'step')} later"
        pairs = context.map_here("Looking for copies", partial(_alike, earlier, present), strips)
        findings += [
            f"{problem.names[copy]!r} repeats {problem.names[original]!r} {later}"
            for original, copy in np.concatenate(pairs)
            if original != copy
        ]
    if not findings:
        return []
    text = (
        f"{'; '.join(findings[:_MOST_NAMED])}{'; and more' * (len(findings) > _MOST_NAMED)}. "
        "Copies share the confidence of their edges, and may look like causes of each other. "
        "Keep one of them."
    )
    return [Note("EXACT_COPIES", text)]


def _alike(earlier: Floats, present: Floats, originals: slice) -> Indices:
    """Shape (pairs, 2): some originals and their copies, no more than there are variables."""
    alike = np.abs(earlier[:, originals].T @ present) > _NEARLY_ONE * len(present)
    pairs: Indices = np.argwhere(alike)[: present.shape[1]] + np.array([originals.start, 0])
    return pairs

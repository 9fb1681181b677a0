"""Point out variables that only repeat another, at once or after a delay."""

from functools import partial

import numpy as np

from causalwire.errors import InvalidInput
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
# A log variance ratio. Even with most of its original missing, a copy has more.
_LEAST_STRENGTH_OF_A_COPY = 0.2
_ROUNDING, _FEWEST_CHANGES = 1e-13, 8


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


def refuse_lagged_copies(
    problem: Problem, timeline: Timeline, strength: Floats, lag: Indices
) -> None:
    """Refuse a target that repeats its strongest source around the holes.

    A regression cannot tell, since the source's stand-ins leave it some residuals. `strength` and
    `lag` have shape (sources, targets).
    """
    suspects = np.flatnonzero(strength.max(axis=0) > _LEAST_STRENGTH_OF_A_COPY)
    if not suspects.size:
        return
    strongest, targets = strength[:, suspects].argmax(axis=0), problem.targets[suspects]
    sources, lags = problem.sources[strongest], lag[strongest, suspects]
    # Changes, since variables under one steep trend have almost the same levels.
    changes = np.diff(standardised(problem.values), axis=0, prepend=np.nan)
    rows = np.arange(len(changes))[:, None]
    copies, originals = changes[:, targets], changes[(rows - lags).clip(0), sources]
    both = ~np.isnan(copies + originals) & (timeline.history[rows] > lags)
    first, second = (
        np.nan_to_num(standardised(np.where(both, side, np.nan))) for side in (copies, originals)
    )
    counts = both.sum(axis=0)
    correlations = np.einsum("tv,tv->v", first, second) / np.maximum(counts, 1)
    if (exact := (1 - correlations**2 < _ROUNDING) & (counts >= _FEWEST_CHANGES)).any():
        raise lagged_copy_refusal(problem, targets[exact.argmax()], sources[exact][:1])


def lagged_copy_refusal(problem: Problem, target: int, causes: Indices) -> InvalidInput:
    return InvalidInput(
        f"Variable {problem.names[target]!r} is an exact function of the past of "
        f"{problem.listing(causes) or 'itself'}, such as a lagged copy, so it has no noise to "
        "test against. Remove it.",
        "REDUNDANT_VARIABLE",
    )

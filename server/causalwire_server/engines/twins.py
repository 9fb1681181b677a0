"""Variables that are multiples of each other, and so are one measurement under several names."""

from dataclasses import replace
from typing import Any

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note
from causalwire_server.engines.context import blocks
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.scaling import standardised, sum_of_squares
from causalwire_server.engines.trends import detrended

# The share of variance by which twins may differ: enough for values saved with five digits.
_TOLERANCE = 1e-8
_ROUNDING = 1e-13
_MIN_SHARED_ROWS = 8
_SKETCH_ROWS, _ENOUGH_ROWS = 8, 256
_MOST_NAMED = 5
_PAIRS_PER_BLOCK = 2**18


def find_twins(
    values: Floats, observed: Flags, sources: Indices, timeline: Timeline, degrees: tuple[int, int]
) -> list[Indices]:
    """The groups of standardised variables that are multiples wherever both are observed.

    Only groups that hold a source are sought, since no others can affect a test.
    """
    variables, partners = _candidates(values, observed, sources)
    if not variables.size:
        return []
    # Slow to import, and seldom needed.
    from scipy.sparse import coo_array, csgraph

    # Unrelated variables under one steep trend also look alike, until it is removed.
    both = observed[:, variables] & observed[:, partners]
    first, second = (
        detrended(values[:, side], both, timeline, degrees)[0] for side in (variables, partners)
    )
    correlations = np.einsum("tv,tv->v", first, second) / both.sum(axis=0)
    alike = 1 - correlations**2 < _TOLERANCE
    links = coo_array(
        (np.ones(alike.sum()), (variables[alike], partners[alike])), shape=(values.shape[1],) * 2
    )
    _, labels = csgraph.connected_components(links, directed=False)
    return [np.flatnonzero(labels == label) for label in np.unique(labels[variables[alike]])]


def _candidates(values: Floats, observed: Flags, sources: Indices) -> tuple[Indices, Indices]:
    """The variables that are almost a multiple of some source, and the closest such source."""
    complete = observed.all()
    if complete:
        if len(sources) > 4 * _SKETCH_ROWS:
            # Multiples stay multiples under any mixing of the rows, and a few mixtures cost little.
            values = np.random.default_rng(0).uniform(-1, 1, (_SKETCH_ROWS, len(values))) @ values
        values = values / np.sqrt(np.maximum(sum_of_squares(values), _ROUNDING))
    elif (step := observed.sum(axis=0).min() // _ENOUGH_ROWS) > 1:
        # Some rows will do, if they hold each variable's largest value: it may be its only event.
        rows = np.union1d(np.arange(0, len(values), step), np.abs(values).argmax(axis=0))
        values, observed = values[rows], observed[rows]
    of_sources, known_of_sources = values[:, sources], observed[: 0 if complete else None, sources]
    found: list[Any] = [np.zeros((2, 0), np.intp)]
    for block in blocks(values.shape[1], _PAIRS_PER_BLOCK // len(sources)):
        variables = np.arange(values.shape[1])[block]
        if complete:
            shared = (values[:, block].T @ of_sources) ** 2
        else:
            shared = _shared_variance(
                values[:, block], observed[:, block], of_sources, known_of_sources
            )
        shared[variables[:, None] == sources] = 0
        best = shared.max(axis=1)
        if not (close := best > 1 - 100 * _TOLERANCE).any():
            continue
        # The first of equals, so that all of a group link to the same member.
        closest = (shared[close] >= best[close, None] - _ROUNDING).argmax(axis=1)
        found.append([variables[close], sources[closest]])
    variables, partners = np.hstack(found)
    return variables, partners


def _shared_variance(x: Floats, x_known: Flags, y: Floats, y_known: Flags) -> Floats:
    """The squared correlation of each pair of columns, on the rows where both are known."""
    x, y = np.where(x_known, x, 0).T, np.where(y_known, y, 0)
    in_x, in_y = x_known.T.astype(float), y_known.astype(float)
    counts = np.maximum(in_x @ in_y, 1)
    x_sums, y_sums = x @ in_y, in_x @ y
    x_squares, y_squares = x**2 @ in_y - x_sums**2 / counts, in_x @ y**2 - y_sums**2 / counts
    # Agreement on a few rows, or on rows where nothing happens, may be chance.
    telling = (counts >= _MIN_SHARED_ROWS) & (np.minimum(x_squares, y_squares) > 0.01 * counts)
    telling &= 2 * counts >= np.minimum.outer(in_x.sum(axis=1), in_y.sum(axis=0))
    products = x @ y - x_sums * y_sums / counts
    result: Floats = products**2 / np.where(telling, x_squares * y_squares, np.inf)
    return result


def merge_twins(problem: Problem, groups: list[Indices]) -> Problem:
    """Give twins the same values and holes, and leave the pairs among them unscored."""
    values = standardised(problem.values)
    for group in groups:
        values[:, group] = _merged(values[:, group])
    return part_twins(
        replace(problem, values=values), groups, "They fill each other's missing values"
    )


def part_twins(problem: Problem, groups: list[Indices], remark: str) -> Problem:
    """Leave the pairs among twins unscored: a twin's past is the target's own, and no evidence."""
    labels = np.arange(len(problem.names))
    for group in groups:
        labels[group] = group[0]
    allowed = problem.allowed & (labels[problem.sources, None] != labels[problem.targets])
    findings = [f"{problem.listing(group)} are multiples of each other" for group in groups]
    if not allowed.any():
        raise InvalidInput(
            f"{findings[0]}, which leaves no pair to score. Add a variable that differs.",
            "REDUNDANT_VARIABLE",
        )
    if len(findings) > _MOST_NAMED:
        findings[_MOST_NAMED:] = [f"so are {len(findings) - _MOST_NAMED:,} more groups"]
    text = f"{'; '.join(findings)}. {remark}, and no edge between them is scored."
    return replace(problem, allowed=allowed).noting(Note("MULTIPLES", text))


def _merged(twins: Floats) -> Floats:
    """The fullest column, with its holes filled from the others, under each one's sign."""
    merged = twins[:, np.isnan(twins).sum(axis=0).argmin()].copy()
    signs = np.ones(twins.shape[1])
    for index, twin in enumerate(twins.T):
        both = ~np.isnan(twin + merged)
        if both.sum() > 1 and np.ptp(twin[both]) > 0:
            slope, offset = np.polyfit(twin[both], merged[both], 1)
            merged = np.where(np.isnan(merged), offset + slope * twin, merged)
            signs[index] = np.sign(slope)
    return np.outer(merged, signs)

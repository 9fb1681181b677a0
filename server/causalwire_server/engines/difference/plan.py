"""Decide the one model that is fitted to both conditions: its variables, lags and scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.difference.effects import Condition
from causalwire_server.engines.difference.levelling import Levelled, levelled
from causalwire_server.engines.difference.order import choose_lags
from causalwire_server.engines.difference.steps import Course, in_common_steps
from causalwire_server.engines.granger.levelling import noiseless, screened
from causalwire_server.engines.problem import Problem
from causalwire_server.engines.scaling import is_constant

CONDITIONS = ("first", "second")

_LEAST_FREEDOM = 4
# With fewer rows per coefficient, or more coefficients, a few parents stand in for all sources.
_ROWS_PER_COEFFICIENT, _MOST_COEFFICIENTS = 2.5, 300


def set_up(
    first: Problem, second: Problem, settings: Granger, context: Context
) -> tuple[Problem, list[Condition]]:
    """The pairs that can be compared, with all notes, and the two conditions ready to be fitted."""
    guarded = not settings.textbook
    for name, each in zip(CONDITIONS, (first, second), strict=True):
        _require_rows(name, int((~np.isnan(each.values)).sum(axis=0).max()), 3, 1)
    problem = first.by_name()
    courses, notes = in_common_steps(
        replace(problem, notes=()), replace(second.by_name(), notes=())
    )
    problem = problem.noting(*notes)
    for name, (_, timeline) in zip(CONDITIONS, courses, strict=True):
        lags = settings.lags or 1
        _require_rows(name, len(timeline.rows(lags)), 2 * lags + 1, lags)
    problem, sides, lags = _testable(problem, courses, settings, context)

    width = lags * (len(problem.sources) + (not np.isin(problem.targets, problem.sources).all()))
    spare = min(int(side.spare_rows(lags).min()) for side in sides)
    affordable = min(spare / _ROWS_PER_COEFFICIENT, _MOST_COEFFICIENTS)
    joint = not guarded or width <= max(affordable, 2 * lags)
    if joint:
        _require_rows("shorter", spare, width, lags)
    # Halfway between the conditions' units, leaving out any factor that all variables share.
    apart = (sides[0].log_units - sides[1].log_units) / 2
    apart -= apart.mean()
    conditions = [
        Condition(side, np.exp(sign * apart), lags, joint=joint, guarded=guarded, context=context)
        for side, sign in zip(sides, (1, -1), strict=True)
    ]
    for name, side, condition in zip(CONDITIONS, sides, conditions, strict=True):
        problem = problem.noting(*_notes_on(name, side, condition))
    problem = problem.noting(_on_the_model(lags, joint, settings))
    return _without_lone_copies(problem, conditions), conditions


def _testable(
    problem: Problem, courses: Sequence[Course], settings: Granger, context: Context
) -> tuple[Problem, list[Levelled], int]:
    """Start over without any variable that cannot be tested in both conditions."""
    while True:
        kept = [(own.keeping(own.among(problem.names)), timeline) for own, timeline in courses]
        if (flat := np.any([is_constant(own.values) for own, _ in kept], axis=0)).any():
            reason = "constant or empty in at least one condition, where no edge can be measured"
            problem = problem.setting_aside(flat, "CONSTANT_VARIABLE", reason)
            continue
        samples = [screened(*course) for course in kept]
        if not (exact := noiseless(samples[0]) | noiseless(samples[1])).any():
            sides = levelled(samples, not settings.textbook, context)
            exact = np.any([is_constant(side.samples.problem.values) for side in sides], axis=0)
        if exact.any():
            reason = "in at least one condition, time or its own past predicts each exactly"
            problem = problem.setting_aside(exact, "DETERMINISTIC_VARIABLE", reason)
            continue
        lags = settings.lags or choose_lags(sides, context)
        spare = [side.spare_rows(lags) for side in sides]
        for name, counts in zip(CONDITIONS, spare, strict=True):
            _require_rows(name, int(counts.max()), 2 * lags, lags)
        if not (scarce := np.minimum(*spare) < 2 * lags + _LEAST_FREEDOM).any():
            return problem, sides, lags
        reason = f"too few values in at least one condition for {counted(lags, 'lag')}"
        problem = problem.setting_aside(scarce, "SCARCE_VARIABLE", reason)


def _require_rows(condition: str, row_count: int, coefficient_count: int, lags: int) -> None:
    if row_count < (needed := coefficient_count + _LEAST_FREEDOM):
        raise InvalidInput(
            f"Too few points: with {counted(lags, 'lag')}, the comparison needs {needed:,} usable "
            f"time points in each condition, and the {condition} has {max(row_count, 0):,}. Add "
            "time points or series, use fewer lags, or with textbook name fewer regulators.",
            "TOO_FEW_POINTS",
        )


def _without_lone_copies(problem: Problem, conditions: Sequence[Condition]) -> Problem:
    """Sources that share an effect in one condition, and not in the other, would seem to change."""
    first, second = (
        np.asarray(each.shared.dependent.reshape(-1, each.lags).any(axis=1))
        if each.shared
        else np.zeros(len(problem.sources), bool)
        for each in conditions
    )
    if not (first | second).any():
        return problem
    text = (
        f"{problem.listing(problem.sources[first | second])} are exact multiples, sums or lagged "
        "copies of each other"
    )
    if (first == second).all():
        return problem.noting(Note("EXACT_COPIES", f"{text}, so they share their effects."))
    text += ", but not alike in both conditions, so their effects cannot be compared."
    allowed = problem.allowed & ~(first | second)[:, None]
    if not allowed.any():
        raise InvalidInput(f"{text} Remove one of them.", "REDUNDANT_VARIABLE")
    return replace(problem, allowed=allowed).noting(Note("EXACT_COPIES", text))


def _notes_on(name: str, side: Levelled, condition: Condition) -> list[Note]:
    notes = list(side.samples.problem.notes)
    if holes := int((~side.samples.observed).sum()):
        fill = "estimated from the others" if condition.shared else "taken at its expected level"
        text = (
            f"The data have {counted(holes, 'missing value')}. A target loses the rows where it is "
            f"missing; a missing predictor is {fill}."
        )
        notes.append(Note("MISSING_VALUES", text))
    if condition.has_heavy_tails:
        text = "The noise is heavy-tailed, so a change must show with and without the outliers."
        notes.append(Note("HEAVY_TAILS", text))
    return [
        Note(each.code, f"In the {name} condition: {each[0].lower()}{each[1:]}") for each in notes
    ]


def _on_the_model(lags: int, joint: bool, settings: Granger) -> Note:
    given = "all other sources"
    if not joint:
        given = "the target's clearest parents, as the sources are too many to fit together"
    how = "" if settings.lags else ", chosen from the data"
    guards = "No guard was applied."
    if not settings.textbook:
        guards = (
            "Offsets and noise levels are fitted to each condition, variances allow for "
            "persistence, and pairs that look like edges in the pooled data are given priority."
        )
    text = f"Compared linear effects over {counted(lags, 'lag')}{how}, given {given}. {guards}"
    return Note("COMPARISON_MODEL", text)

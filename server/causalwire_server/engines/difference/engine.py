"""From two conditions' samples to scored changes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.graph import Columns
from causalwire.notes import Note
from causalwire.options import Granger
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.difference.contrast import contrast, priorities
from causalwire_server.engines.difference.effects import Condition
from causalwire_server.engines.difference.parents import choose_parents
from causalwire_server.engines.difference.plan import set_up
from causalwire_server.engines.discovery import q_values
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem, Scores

_TARGETS_PER_BLOCK = 128
# In standard errors: a smaller difference between two variables' changes of noise is chance.
_DISTINCT_NOISE = 2.0


def run(first: Problem, second: Problem, settings: Granger, context: Context) -> Scores:
    """Both problems have the same variables and pairs. The column `change` indexes `CHANGES`."""
    problem, conditions = set_up(first, second, settings, context)
    variables = np.arange(len(problem.names))
    fitted = context.map(
        "Fitting both conditions",
        partial(_fit, conditions),
        [variables[block] for block in blocks(len(variables), _TARGETS_PER_BLOCK)],
    )
    parents = [each for block, _ in fitted for each in block]
    noise, freedom = np.concatenate([block for _, block in fitted]).T
    problem = _without_exact_targets(problem, (noise <= EXACT).any(axis=0)[problem.targets])
    log_noise = np.log(np.maximum(noise, EXACT)) / 2
    growth, doubt = log_noise[1] - log_noise[0], (0.5 / np.maximum(freedom, 1)).sum(axis=0)
    if settings.textbook:
        growth[:] = 0

    parts = context.map(
        "Testing differences",
        partial(_test, conditions, growth, doubt),
        [
            [(target, parents[target]) for target in problem.targets[block]]
            for block in blocks(len(problem.targets), _TARGETS_PER_BLOCK)
        ],
    )
    found = {name: np.hstack([part.pop(name) for part in parts]) for name in list(parts[0])}
    columns = _edge_columns(problem, found, weighted=not settings.textbook)
    return Scores(problem, replace(settings, lags=conditions[0].lags), columns)


def _without_exact_targets(problem: Problem, exact: Flags) -> Problem:
    if not exact.any():
        return problem
    text = (
        f"In at least one condition, the past predicts {problem.listing(problem.targets[exact])} "
        "exactly, as for a lagged copy, so there is no noise to test incoming edges against."
    )
    if not (allowed := problem.allowed & ~exact).any():
        raise InvalidInput(f"{text} Name other targets.", "REDUNDANT_VARIABLE")
    return replace(problem, allowed=allowed).noting(Note("EXACT_TARGETS", text))


def _fit(conditions: Sequence[Condition], variables: Indices) -> tuple[list[Indices], Floats]:
    """Each variable's parents; and its noise, of shape (variables, conditions, 2)."""
    parents = [choose_parents(conditions, variable) for variable in variables]
    noise = [
        [condition.noise(variable, chosen) for condition in conditions]
        for variable, chosen in zip(variables, parents, strict=True)
    ]
    return parents, np.array(noise)


def _test(
    conditions: Sequence[Condition],
    growth: Floats,
    doubt: Floats,
    targets: Sequence[tuple[int, Indices]],
) -> Columns:
    """`growth` is the log ratio of each variable's noise, and `doubt` the variance of that."""
    sources, columns = conditions[0].sources, []
    for target, parents in targets:
        log_gains, variances = growth[target] - growth[sources], doubt[target] + doubt[sources]
        distinct = log_gains**2 > _DISTINCT_NOISE**2 * variances
        first, second = (condition.effects(target, parents) for condition in conditions)
        columns.append(contrast(first, second, np.exp(log_gains * distinct), variances * distinct))
    return {name: np.column_stack([each[name] for each in columns]) for name in columns[0]}


def _edge_columns(problem: Problem, found: Columns, weighted: bool) -> Columns:
    plausibility = found.pop("plausibility")
    weights = priorities(plausibility, problem.allowed) if weighted else 1.0
    del plausibility
    q_value = np.minimum(q_values(found["p_value"] / weights, problem.allowed), 1)
    found["score"] += np.log10(weights)
    del weights
    difference = found["weight_b"] - found["weight_a"]
    return found | {
        "sign": np.sign(difference).astype(np.int8),
        "weight": np.abs(difference, out=difference),
        "confidence": 1 - q_value,
        "selected": q_value <= problem.fdr,
        "q_value": q_value,
    }

"""Settle what the rows and the columns are, before any information is measured."""

import re
from dataclasses import replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, listing
from causalwire.options import MIIC
from causalwire_server.engines.miic import autocorrelation
from causalwire_server.engines.miic.table import Table
from causalwire_server.engines.problem import Flags, Floats, Problem

_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|index|barcode))$|[a-z]I[Dd]$")
# Successive rows are worth a note once they leave less than this share of independent samples.
_NOTABLE_SHARE = 0.8


def settle(problem: Problem, settings: MIIC) -> tuple[Problem, MIIC]:
    """Decide whether rows are time steps, and drop the rows and columns that say nothing."""
    windowed = [name for name in ("lags", "lag_step", "moving_average") if getattr(settings, name)]
    if settings.temporal is None:
        in_series = problem.times is not None or problem.series[-1] > problem.series[0]
        settings = replace(settings, temporal=bool(in_series or windowed))
    elif windowed and not settings.temporal:
        raise InvalidInput(
            f"Only time series take {listing(windowed)}, and temporal is false. Leave one out.",
            "INVALID_OPTION",
        )
    if both := set(settings.contextual or ()) & set(settings.consequences or ()):
        raise InvalidInput(
            f"{listing(sorted(both))} cannot be contextual and a consequence. Choose one.",
            "INVALID_OPTION",
        )
    if problem.weights is not None and not settings.temporal:
        problem = problem.on_rows(problem.weights > 0)
    because = "identifiers, with every value distinct"
    problem = problem.setting_aside(_identifiers(problem), "IDENTIFIER", because).by_name()
    require_pairs(not problem.among(settings.contextual).all())
    return problem, settings


def require_pairs(any_left: bool) -> None:
    if not any_left:
        raise InvalidInput(
            "contextual, consequences and forbidden leave no pair to test. Widen one of them.",
            "NO_PAIRS",
        )


def _identifiers(problem: Problem) -> Flags:
    """Columns of distinct values: labels, or whole numbers that count or are named so."""
    flags = np.zeros(len(problem.names), bool)
    # One repeat among the first rows clears a column, and one fraction does too.
    head = np.sort(problem.values[:200], axis=0)
    suspects = ~(np.diff(head, axis=0) == 0).any(axis=0) & ~(head % 1 > 0).any(axis=0)
    for variable in np.flatnonzero(suspects):
        name, column = problem.names[variable], problem.values[:, variable]
        column = column[~np.isnan(column)]
        if len(column) >= _FEWEST_IDENTIFIERS and len(np.unique(column)) == len(column):
            counts_rows = np.ptp(np.diff(column)) == 0
            flags[variable] = (
                name in problem.categories or counts_rows or bool(_IDENTIFIER_NAME.search(name))
            )
    return flags


def weigh(problem: Problem, table: Table, decay: Floats, settings: MIIC) -> tuple[Problem, Table]:
    """Settle how many independent samples the rows are worth."""
    row_count = table.codes.shape[1]
    estimate = autocorrelation.effective_size(decay, row_count)
    size, step = settings.effective_samples, settings.lag_step or 1
    if table.weights is not None:
        text = f"The weights in {settings.weights!r} add up to {table.weights.sum():,.6g} samples."
        return problem.noting(Note("WEIGHTS", text)), table
    if size is not None and size > row_count:
        raise InvalidInput(
            f"effective_samples is {size:g}, and there are only {row_count:,} rows. Lower it.",
            "INVALID_OPTION",
        )
    if size is None and (settings.estimate_effective_samples or step > 1):
        size = estimate if settings.estimate_effective_samples else row_count // step
    if size is not None:
        text = f"The {row_count:,} rows count as {size:,.6g} independent samples."
        return problem.noting(Note("EFFECTIVE_SAMPLES", text)), replace(
            table, common_weight=max(size, 1) / row_count
        )
    if (
        not settings.temporal
        and estimate < _NOTABLE_SHARE * row_count
        and decay[1] > 3 / np.sqrt(row_count)
    ):
        text = (
            f"Successive rows are correlated: the {row_count:,} may be worth about {estimate:,} "
            "independent samples. If they are merely sorted, all is well. Otherwise set "
            "estimate_effective_samples, or temporal if they are a time series."
        )
        problem = problem.noting(Note("CORRELATED_ROWS", text))
    return problem, table

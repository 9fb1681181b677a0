"""Merge variables that share a name, and rows that share a time."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from causalwire.dataset import Table, series_from_restarts
from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted, listing
from causalwire.tables.reading import Duplicates


def merge_duplicates(table: Table, how: Duplicates | None) -> Table:
    repeated = [name for name, count in Counter(table.variables).items() if count > 1]
    if how is None or not repeated:
        return table
    _refuse_categories([name for name in repeated if name in table.categories])
    if how == "keep":
        seen: Counter[str] = Counter()
        variables = []
        for name in table.variables:
            seen[name] += 1
            variables.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
        table = replace(table, variables=variables)
        text = f"Repeats of {listing(repeated)} are kept apart, with #2, #3 and so on added."
    else:
        groups = pd.DataFrame(table.values.T).groupby(np.array(table.variables), sort=False)
        merged = groups.mean() if how == "mean" else groups.sum(min_count=1)
        table = replace(table, values=merged.to_numpy().T, variables=list(map(str, merged.index)))
        text = f"Repeats of {listing(repeated)} are merged into their {how}."
    return replace(table, notes=[*table.notes, Note("DUPLICATES_MERGED", text)])


def average_repeats(table: Table) -> Table:
    """Replace the rows of a series that share a time by their mean, which ignores their order."""
    if table.times is None:
        return table
    series = table.series
    if series is None:
        series = series_from_restarts(table.times, len(table.times))
    groups = pd.DataFrame(table.values).groupby([series, table.times], sort=False)
    if groups.ngroups == len(table.values):
        return table
    _refuse_categories(list(table.categories))
    means = groups.mean()
    text = f"Rows that share a time are averaged, which leaves {len(means):,} of {len(series):,}."
    return replace(
        table,
        values=means.to_numpy(),
        series=means.index.get_level_values(0).to_numpy(),
        times=means.index.get_level_values(1).to_numpy(),
        notes=[*table.notes, Note("REPEATS_AVERAGED", text)],
    )


def without_untimed_rows(table: Table) -> Table:
    """Cells off a trajectory have a missing or infinite pseudotime."""
    if table.times is None or (timed := np.isfinite(table.times)).all():
        return table
    text = f"Left out {counted(int((~timed).sum()), 'row')} without a finite pseudotime."
    return replace(
        table,
        values=table.values[timed],
        times=table.times[timed],
        series=None if table.series is None else table.series[timed],
        notes=[*table.notes, Note("ROWS_IGNORED", text)],
    )


def _refuse_categories(names: list[str]) -> None:
    if names:
        raise InvalidInput(
            f"Repeats cannot be merged, since {listing(names)} holds categories. Remove the "
            "repeats or that column.",
            "INVALID_DATA",
        )

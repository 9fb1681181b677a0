"""Match a caller's data to a model by name, and remember the order of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from causalwire.dataset import Categories, Dataset, Table
from causalwire.errors import InvalidInput
from causalwire.model.past import Floats, Integers, Past, history_of, steps_of
from causalwire.model.whole import Model
from causalwire.notes import listing
from causalwire.tables import to_table
from causalwire.tables.cells import as_number

# A list of these has no times, so its rows are in order already.
_UNTIMED = (list, tuple, np.ndarray, pd.Series, Number)


@dataclass(frozen=True)
class Matched:
    """Data as a model reads them.

    Attributes:
        dataset: The data, sorted by series and time.
        past: Its columns, with categories numbered as in the model.
        rows: The row of `dataset` that holds each of the caller's.
        index: The caller's labels for the rows.
    """

    dataset: Dataset
    past: Past
    rows: Integers
    index: pd.Index[Any]


def match(model: Model, data: object) -> Matched:
    table = to_table(data)
    position = {name: column for column, name in enumerate(table.variables)}
    if absent := [name for name in model.variables if name not in position]:
        raise InvalidInput(
            f"The model needs {listing(absent)}, and the data have only "
            f"{listing(table.variables)}. Name the variables as when the graph was inferred.",
            "UNKNOWN_VARIABLE",
        )
    dataset, rows = _sorted(table)
    if isinstance(data, list | tuple) and not all(isinstance(part, _UNTIMED) for part in data):
        rows = _rows_of_parts(data)
    columns = {
        name: _renumbered(
            name, dataset.values[:, position[name]], dataset.categories.get(name), variable.labels
        )
        for name, variable in model.variables.items()
    }
    steps = model.steps or steps_of(dataset.times, dataset.series)
    past = Past(columns, history_of(dataset.times, dataset.series, steps))
    index = getattr(data, "obs_names", getattr(data, "index", None))
    return Matched(
        dataset, past, rows, index if isinstance(index, pd.Index) else pd.RangeIndex(len(rows))
    )


def _sorted(table: Table) -> tuple[Dataset, Integers]:
    """Sort as `Dataset` does, with the row numbers riding along in a last column."""
    numbered = np.column_stack([table.values, np.arange(len(table.values))])
    longer_than_any_name = "#" * (1 + max(map(len, table.variables)))
    dataset = Dataset.from_table(
        replace(table, values=numbered, variables=[*table.variables, longer_than_any_name])
    )
    return dataset, np.argsort(dataset.values[:, -1])


def _rows_of_parts(parts: Sequence[object]) -> Integers:
    """Stacking has sorted each table of a list, so their own orders are found one by one."""
    rows: list[Integers] = []
    start = 0
    for part in parts:
        rows.append(start + _sorted(to_table(part))[1])
        start += len(rows[-1])
    return np.concatenate(rows)


def _renumbered(
    name: str, values: Floats, given: Categories | None, labels: tuple[str, ...]
) -> Floats:
    """Numbers, or indices into `labels`. The label "1" and the number 1 match each other."""
    if given is None and not labels:
        return values
    seen = ~np.isnan(values)
    distinct, inverse = np.unique(values[seen], return_inverse=True)
    found = [given.levels[int(code)] for code in distinct] if given else list(map(str, distinct))
    if labels:
        by_number = {as_number(label): code for code, label in enumerate(labels)} | {None: None}
        by_label = {label: code for code, label in enumerate(labels)}
        meanings: list[Any] = [by_label.get(text, by_number.get(as_number(text))) for text in found]
    else:
        meanings = [as_number(text) for text in found]
    if strays := [text for text, meaning in zip(found, meanings, strict=True) if meaning is None]:
        raise InvalidInput(
            f"{name!r} holds {listing(strays)}, and the model knows only "
            f"{listing(labels) or 'numbers'} there. Correct the value or mark it as missing.",
            "INVALID_CATEGORY",
        )
    result = np.full(len(values), np.nan)
    result[seen] = np.array(meanings, float)[inverse]
    return result

"""Turn whatever a caller holds in memory into a `Table`. Arrays never need pandas."""

from collections.abc import Hashable, Mapping
from typing import Any

from causalwire.dataset import Dataset, Levels, Table
from causalwire.errors import InvalidInput
from causalwire.tables.arrays import from_array
from causalwire.tables.reading import Reading, SeriesColumns
from causalwire.tables.stacking import located, stack, table_of


def to_table(
    data: Any,
    time: Hashable | None = None,
    series: SeriesColumns = None,
    levels: Levels | None = None,
    **options: Any,
) -> Table:
    """Convert anything that `Dataset` takes."""
    if levels is not None:
        from causalwire.tables.levels import with_levels

        return with_levels(to_table(data, time, series, **options), levels)
    if isinstance(data, list | tuple) and data and all(map(_is_table, data)):
        parts = {}
        for number, part in enumerate(data, 1):
            with located(f"Table {number}"):
                parts[str(number)] = Dataset(part, time, series, **options)
        return stack(parts)
    reading = Reading(time, series, **options)
    if _has_named_columns(data):
        from causalwire.tables.containers import from_container

        return from_container(data, reading)
    reading.refuse(*options, why=f"the data are of type {type(data).__name__}")
    table = table_of(data) if isinstance(data, Dataset) else from_array(data)
    if time is not None or series is not None:
        raise InvalidInput(
            f"time and series name columns of a DataFrame, and the data are of type "
            f"{type(data).__name__}. Leave them out, or pass a DataFrame.",
            "INVALID_OPTION",
        )
    return table


def _has_named_columns(data: object) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns") or hasattr(data, "var_names")


def _is_table(data: object) -> bool:
    """Tell a list's tables from its rows."""
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], list | tuple)
    return isinstance(data, Dataset) or _has_named_columns(data) or getattr(data, "ndim", 0) > 1

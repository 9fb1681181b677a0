"""Tables in memory: AnnData, dicts and DataFrames, whose index may hold an axis."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalwire.dataset import Table
from causalwire.errors import InvalidInput
from causalwire.tables.annotated import from_anndata
from causalwire.tables.axes import NAMES, SERIES, TIME
from causalwire.tables.cells import with_usual_types
from causalwire.tables.layouts import arrange
from causalwire.tables.reading import Reading, SeriesColumns


def from_container(data: Any, reading: Reading) -> Table:
    table = _from_container(data, reading)
    # A view of a DataFrame is read-only, and would change when the caller changes the frame.
    return replace(table, values=np.require(table.values, requirements="W"))


def _from_container(data: Any, reading: Reading) -> Table:
    if hasattr(data, "var_names"):
        return from_anndata(data, reading)
    reading.refuse("layer", why="only an AnnData has layers")
    return arrange(as_frame(data, reading.time, reading.series), reading)


def as_frame(data: Any, time: Hashable | None, series: SeriesColumns) -> pd.DataFrame:
    """Make a DataFrame in which any time or series axis is a column."""
    if isinstance(data, pd.DataFrame):
        return _with_index_as_columns(with_usual_types(data), time, series)
    try:
        frame = pd.DataFrame(dict(data)) if isinstance(data, Mapping) else data.to_pandas()
    except (AttributeError, TypeError, ValueError) as error:
        raise InvalidInput(
            f"The data are not columns of one length ({error}). Pass a pandas DataFrame.",
            "INVALID_DATA",
        ) from None
    return _with_index_as_columns(with_usual_types(frame), time, series)


def _with_index_as_columns(
    frame: pd.DataFrame, time: Hashable | None, series: SeriesColumns
) -> pd.DataFrame:
    if isinstance(frame.columns, pd.MultiIndex) and any(map(TIME.has_name, frame.columns.names)):
        return _with_index_as_columns(frame.T, time, series)
    if frame.index.inferred_type == "string" and TIME.has_name(frame.columns.name):
        return frame.rename_axis(index=str(frame.columns.name))
    asked = [time, *series] if isinstance(series, list) else [time, series]
    axes = {}
    for level, name in enumerate(frame.index.names):
        if name is not None and name in frame.columns:
            continue
        index = frame.index.get_level_values(level)
        if name is not None and (
            name in asked
            or TIME.has_name(name)
            or SERIES.has_name(name)
            or (NAMES.has_name(name) and frame.index.nlevels > 1)
        ):
            axes[name] = index
        elif isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
            axes[name or ""] = index
        elif frame.index.nlevels > 1 and level == 0 and series is None:
            # As pd.concat(frames, keys=...) makes it. Lags must not run from one into the next.
            others = [*frame.columns, *frame.index.names]
            if not any(map(SERIES.has_name, others)) and not index.is_unique:
                axes["series"] = index
    if not axes:
        return frame
    return pd.concat([pd.DataFrame(axes), frame.reset_index(drop=True)], axis=1)

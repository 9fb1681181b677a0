"""Bring AnnData, dicts and indexed DataFrames to one form: a frame with its axes as columns."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.tables.axes import SERIES, TIME


def as_frame(data: Any, time: Hashable | None, series: Hashable | None) -> pd.DataFrame:
    """Make a DataFrame in which any time or series axis is a column."""
    if hasattr(data, "var_names"):
        matrix = data.X.toarray() if hasattr(data.X, "toarray") else data.X
        frame = pd.DataFrame(matrix, columns=data.var_names, copy=False)
        names = [str(name).strip() for name in data.obs.columns]
        axes = {TIME.find(names, time), SERIES.find(names, series)}
        annotations = data.obs.iloc[:, [column for column in axes if column is not None]]
        return pd.concat([annotations.reset_index(drop=True), frame], axis=1)
    if isinstance(data, pd.DataFrame):
        return _with_index_as_columns(data, time, series)
    try:
        frame = pd.DataFrame(dict(data)) if isinstance(data, Mapping) else data.to_pandas()
    except (AttributeError, TypeError, ValueError) as error:
        raise InvalidInput(
            f"The data are not columns of one length ({error}). Pass a pandas DataFrame.",
            "INVALID_DATA",
        ) from None
    return _with_index_as_columns(frame, time, series)


def _with_index_as_columns(
    frame: pd.DataFrame, time: Hashable | None, series: Hashable | None
) -> pd.DataFrame:
    if frame.index.inferred_type == "string" and (
        TIME.has_name(frame.columns.name) or frame.columns.dtype.kind in "fmM"
    ):
        raise InvalidInput(
            "The rows have names and the columns are times, so the variables seem to be rows. "
            "Pass the transpose, frame.T.",
            "VARIABLES_AS_ROWS",
        )
    axes = {}
    for level, name in enumerate(frame.index.names):
        if name is not None and name in frame.columns:
            continue
        index = frame.index.get_level_values(level)
        if name is not None and (
            name in (time, series) or TIME.has_name(name) or SERIES.has_name(name)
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

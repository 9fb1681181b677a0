"""Arrays of steps x variables, or of series x steps x variables."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Table
from causalwire.errors import InvalidInput


def from_array(data: Any) -> Table:
    """Name the variables x0, x1, ... An array of float64 is not copied."""
    values = as_floats(data)
    if values.ndim not in (2, 3):
        raise InvalidInput(
            f"The data have shape {values.shape}. Give a DataFrame, or an array of steps x "
            "variables or of series x steps x variables, with at least two variables.",
            "INVALID_SHAPE",
        )
    variables = [f"x{column}" for column in range(values.shape[-1])]
    if values.ndim == 2:
        return Table(values, variables, from_array=True)
    series_count, step_count, variable_count = values.shape
    return Table(
        values.reshape(series_count * step_count, variable_count),
        variables,
        series=np.repeat(np.arange(series_count), step_count),
        from_array=True,
    )


def as_floats(data: Any) -> NDArray[np.float64]:
    if isinstance(data, str | PathLike):
        raise InvalidInput("The data are a path. Open it with cw.read first.", "INVALID_DATA")
    try:
        array = np.asanyarray(data.toarray() if hasattr(data, "toarray") else data)
        # numpy would cast these with a warning at most, and lose their meaning.
        if array.dtype.kind in "cmMV":
            raise TypeError(f"their type is {array.dtype}")
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise InvalidInput(
            f"The data are not a rectangular array of real numbers ({error}). Pass text and dates "
            "in a DataFrame, and series of different lengths as a list of arrays.",
            "INVALID_DATA",
        ) from None

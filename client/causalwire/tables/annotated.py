"""AnnData: cells x genes in `X` or a layer, with the time and the series in `obs`."""

from typing import Any

import numpy as np

from causalwire.dataset import Table, check_finite
from causalwire.errors import InvalidInput, LimitExceeded
from causalwire.notes import Note, listing
from causalwire.tables.arrays import as_floats
from causalwire.tables.axes import NAMES, SERIES, TIME, axis_columns, headings_of
from causalwire.tables.cells import column_texts, variable_names, with_usual_types
from causalwire.tables.frames import read_axes, require_rows
from causalwire.tables.merging import merge_duplicates
from causalwire.tables.reading import Reading, row_number

# 8 GB once dense.
_MOST_SPARSE_CELLS = 10**9


def from_anndata(data: Any, reading: Reading) -> Table:
    reading.refuse("samples", "pattern", "values", why="an AnnData's obs describes its samples")
    if reading.layout != "columns":
        reading.refuse("layout", why="an AnnData's variables are its var")
    require_rows(data.obs)
    matrix, notes = _choose_matrix(data, reading.layer)
    if hasattr(matrix, "toarray") and np.prod(matrix.shape) > _MOST_SPARSE_CELLS:
        raise LimitExceeded(
            f"{matrix.shape[0]:,} cells x {matrix.shape[1]:,} genes are too many to make dense. "
            "Keep the genes of interest first, as in adata[:, adata.var.highly_variable]."
        )
    labels = [str(name).strip() for name in data.var_names]
    if reading.names is not None:
        labels = column_texts(data.var.iloc[:, NAMES.find(headings_of(data.var), reading.names)])
    variables, name_notes = variable_names(labels, lambda column: f"row {column + 1} of var")
    values = as_floats(matrix)
    check_finite(values, variables, row_number)

    headings = headings_of(data.obs)
    if reading.time is not None:
        TIME.find(headings, reading.time)
    SERIES.find_all(headings, reading.series)
    # A day or a date in obs is mostly a batch, shared by many cells, so it must be asked for.
    usual = [
        i
        for i in axis_columns(headings, reading)
        if not TIME.doubtful.fullmatch(headings[i]) or TIME.is_meant(headings[i], reading.time)
    ]
    axes = read_axes(with_usual_types(data.obs.iloc[:, usual]), reading, row_number)
    if axes.times is None:
        text = f"obs ({listing(headings) or 'empty'}) has no known time. The time option names one."
        notes.append(Note("NO_TIMES", text))
    table = axes.applied_to(Table(values, variables, notes=[*notes, *name_notes]))
    return merge_duplicates(table, reading.duplicates)


def _choose_matrix(data: Any, layer: str | None) -> tuple[Any, list[Note]]:
    layers = [name for name in getattr(data, "layers", {}) if name is not None]
    if layer in layers:
        return data.layers[layer], []
    if layer not in (None, "X") or data.X is None:
        raise InvalidInput(
            f"The AnnData has no {'X' if layer is None else f'layer {layer!r}'}. Name one of its "
            f"layers ({listing(layers) or 'it has none'}) with the layer option (--layer).",
            "UNKNOWN_LAYER",
        )
    text = f"The values are those of X. The layer option (--layer) can choose {listing(layers)}."
    # A backed X is read by slicing it.
    matrix = data.X[:] if getattr(data, "isbacked", False) else data.X
    return matrix, [Note("LAYER", text)] if layers and layer is None else []

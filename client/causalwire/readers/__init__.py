"""Files in: tables of measurements, and the side files that list names or edges."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike, fspath

import pandas as pd

from causalwire.dataset import Dataset, Levels
from causalwire.errors import InvalidInput
from causalwire.readers.files import read_sample_sheet, read_table
from causalwire.readers.lists import read_levels
from causalwire.readers.text import FilePath
from causalwire.tables.reading import Dates, DecimalMark, Duplicates, Layout, Reading, Repeats
from causalwire.tables.stacking import located, stack


def read(
    paths: FilePath | Iterable[FilePath],
    time: str | None = None,
    series: str | list[str] | None = None,
    encoding: str = "utf-8",
    *,
    levels: Levels | FilePath | None = None,
    layout: Layout | None = None,
    samples: FilePath | pd.DataFrame | None = None,
    pattern: str | None = None,
    names: str | None = None,
    values: str | None = None,
    sheet: str | Sequence[str] | None = None,
    layer: str | None = None,
    duplicates: Duplicates | None = None,
    repeats: Repeats | None = None,
    dates: Dates | None = None,
    decimal: DecimalMark | None = None,
) -> Dataset:
    """Read CSV, TSV, Excel, Parquet or AnnData files. What was assumed is in the result's notes.

    Args:
        paths: A file, or several that each hold one or more series of the same variables.
            Text may be compressed as `.gz`, `.bz2`, `.xz`, `.zip` or `.zst`.
        time: The time column, of the table, the sample sheet or `obs`. Default: one with a name
            such as `Time`.
        series: The columns that tell series apart. Default: those with names such as `Replicate`.
        encoding: The files' text encoding.
        levels: The order of some variables' levels, as `Dataset` takes it, or a file of them.
        layout: Whether the variables are `"columns"`, `"rows"`, or named in a column of a `"long"`
            table. Default: as the table shows beyond doubt.
        samples: A sample sheet, with a row for each sample that gives its name, time and series.
        pattern: How the samples' names hold the time, as in `"{series}_t{time}_*"`.
        names: The column of the variables' names, where they are rows, long, or an AnnData's `var`.
        values: The column of values in a long table.
        sheet: The tab of a workbook, or several to read as several series.
        layer: The layer of an AnnData. Default: `X`.
        duplicates: Merge variables of one name into their `"mean"` or `"sum"`, or `"keep"` them
            apart. Default: refuse them.
        repeats: `"mean"` averages rows that share a time and a series. Default: refuse them,
            unless the time is a pseudotime.
        dates: `"day-first"` or `"month-first"`, for dates such as 01/02/2024.
        decimal: The decimal mark, `"."` or `","`. The other may then group thousands.

    Raises:
        InvalidInput: A file is missing, or cannot be read without guessing.
    """
    reading = Reading(
        time,
        series,
        encoding,
        layout=layout,
        pattern=pattern,
        names=names,
        values=values,
        layer=layer,
        duplicates=duplicates,
        repeats=repeats,
        dates=dates,
        decimal=decimal,
    )
    if isinstance(samples, str | PathLike):
        with located(fspath(samples)):
            samples = read_sample_sheet(samples, reading)
    reading = replace(reading, samples=samples)
    tabs = [sheet] if isinstance(sheet, str) else sheet or [""]
    parts: dict[str, Dataset] = {}
    for path in [paths] if isinstance(paths, str | PathLike) else paths:
        for tab in tabs:
            key = f"{fspath(path)}[{tab}]" if tab else fspath(path)
            with located(key):
                if key in parts:
                    raise InvalidInput("The file is given twice. Give it once.", "DUPLICATE_FILE")
                parts[key] = Dataset.from_table(read_table(path, tab or None, reading))
    if not parts:
        raise InvalidInput("There are no files to read. Give at least one.", "UNREADABLE_FILE")
    dataset = parts.popitem()[1] if len(parts) == 1 else Dataset.from_table(stack(parts))
    if levels is None:
        return dataset
    if isinstance(levels, str | PathLike):
        levels, notes = read_levels(levels, encoding)
        dataset.notes += notes
    return Dataset(dataset, levels=levels)

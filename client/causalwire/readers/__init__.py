"""Files in: tables of measurements, and the side files that list names or edges."""

from collections.abc import Iterable
from os import PathLike, fspath

from causalwire.dataset import Dataset, Levels
from causalwire.errors import InvalidInput
from causalwire.readers.delimited import read_delimited
from causalwire.readers.lists import read_levels
from causalwire.readers.text import FilePath
from causalwire.tables.stacking import located, stack


def read(
    paths: FilePath | Iterable[FilePath],
    time: str | None = None,
    series: str | None = None,
    encoding: str = "utf-8",
    *,
    levels: Levels | FilePath | None = None,
) -> Dataset:
    """Read CSV or TSV files with a header, a column per variable and a row per time point.

    Args:
        paths: A file, or several that each hold one or more series of the same variables.
            They may be compressed as `.gz`, `.bz2` or `.xz`.
        time: The time column. Default: one with a name such as `Time`.
        series: The column that tells series apart. Default: one with a name such as `Replicate`.
        encoding: The files' text encoding.
        levels: The order of some variables' levels, as `Dataset` takes it, or a file of them.

    Raises:
        InvalidInput: A file is missing, or cannot be read without guessing.
    """
    parts: dict[str, Dataset] = {}
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        path = fspath(given)
        with located(path):
            if path in parts:
                raise InvalidInput("The file is given twice. Give it once.", "DUPLICATE_FILE")
            parts[path] = Dataset.from_table(read_delimited(path, time, series, encoding))
    if not parts:
        raise InvalidInput("There are no files to read. Give at least one.", "UNREADABLE_FILE")
    dataset = parts.popitem()[1] if len(parts) == 1 else Dataset.from_table(stack(parts))
    if levels is None:
        return dataset
    if isinstance(levels, str | PathLike):
        levels, notes = read_levels(levels, encoding)
        dataset.notes += notes
    return Dataset(dataset, levels=levels)

"""Join tables of the same variables as separate series."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Categories, Dataset, Table
from causalwire.errors import InvalidInput
from causalwire.notes import Note, listing
from causalwire.tables.units import UNIT_CODE, noted_unit, unit_note


@contextmanager
def located(place: object) -> Iterator[None]:
    """Say which table or file a complaint is about."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}", error.reason) from None


def table_of(dataset: Dataset) -> Table:
    return Table(**vars(dataset))


def stack(parts: Mapping[str, Dataset]) -> Table:
    """Put the parts one below the other, matching columns by name. Their keys label the series."""
    _check_alike(parts)
    datasets = list(parts.values())
    variables = datasets[0].variables
    categorical = dict.fromkeys(name for part in datasets for name in part.categories)
    categories = {name: _shared_categories(name, parts) for name in categorical}
    labels: list[str] = []
    series = []
    for key, part in parts.items():
        series.append(part.series + len(labels))
        own = part.series_labels
        labels += [key] if len(own) == 1 else [f"{key}/{label}" for label in own]
    times, unit_notes = _in_one_unit(parts)
    notes = [note for part in datasets for note in part.notes if note.code != UNIT_CODE]
    ends = np.cumsum([len(part.values) for part in datasets])
    values = np.empty((ends[-1], len(variables)))
    for part, rows in zip(datasets, np.split(values, ends[:-1]), strict=True):
        _align(part, variables, categories, rows)
    return Table(
        values,
        variables,
        np.concatenate(times) if times else None,
        np.concatenate(series),
        labels,
        categories,
        list(dict.fromkeys(notes + unit_notes)),
    )


def _check_alike(parts: Mapping[str, Dataset]) -> None:
    (first_key, first), *others = parts.items()
    for key, part in others:
        if unshared := sorted(set(first.variables) ^ set(part.variables)):
            raise InvalidInput(
                f"Only one of the tables {first_key!r} and {key!r} has {listing(unshared)}. "
                "Give every series the same variables.",
                "MISMATCHED_SERIES",
            )
        if (first.times is None) != (part.times is None):
            raise InvalidInput(
                f"Only one of the tables {first_key!r} and {key!r} has a time column. "
                "Give one to every series or to none.",
                "MISMATCHED_SERIES",
            )


def _in_one_unit(parts: Mapping[str, Dataset]) -> tuple[list[NDArray[np.float64]], list[Note]]:
    """Each part's times in the smallest of their units, which bare numbers are taken to share."""
    timed = {key: part.times for key, part in parts.items() if part.times is not None}
    units = {key: noted_unit(parts[key].notes) for key in timed}
    known = {unit for unit in units.values() if unit is not None}
    if not known:
        return list(timed.values()), []
    smallest = min(known)
    # Seconds mostly come from cells such as 4h, beside which a bare 4 is no 4 seconds.
    if None in units.values() and (len(known) > 1 or smallest == 1):
        bare = next(key for key, unit in units.items() if unit is None)
        raise InvalidInput(
            f"The times of table {bare!r} have no unit, unlike those of the others. Give it one, "
            "as in the heading 'Time (h)'.",
            "MISMATCHED_SERIES",
        )
    scaled = [times * ((units[key] or smallest) / smallest) for key, times in timed.items()]
    return scaled, [unit_note(smallest)]


def _shared_categories(name: str, parts: Mapping[str, Dataset]) -> Categories:
    declared = []
    for key, part in parts.items():
        if name in part.categories:
            declared.append(part.categories[name])
        elif not np.isnan(part.values[:, part.variables.index(name)]).all():
            raise InvalidInput(
                f"{name!r} holds numbers in table {key!r} and categories in another. "
                "Write it the same way in every series.",
                "MISMATCHED_SERIES",
            )
    if len(set(declared)) == 1:
        return declared[0]
    if any(categories.ordered for categories in declared):
        raise InvalidInput(
            f"The tables order the levels of {name!r} differently. Declare one order for all.",
            "MISMATCHED_SERIES",
        )
    return Categories(tuple(sorted({level for each in declared for level in each.levels})))


def _align(
    part: Dataset,
    variables: tuple[str, ...],
    categories: Mapping[str, Categories],
    values: NDArray[np.float64],
) -> None:
    """Copy a part into `values`, in the shared order of columns and of levels."""
    position = {name: column for column, name in enumerate(variables)}
    values[:, [position[name] for name in part.variables]] = part.values
    for name, own in part.categories.items():
        shared_code = {level: code for code, level in enumerate(categories[name].levels)}
        codes = values[:, position[name]]
        known = ~np.isnan(codes)
        codes[known] = np.take([shared_code[each] for each in own.levels], codes[known].astype(int))

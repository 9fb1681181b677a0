"""Long tables, which have a row for each measurement: its occasion, its variable and its value."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.dataset import Table, check_finite
from causalwire.errors import InvalidInput
from causalwire.notes import Note, listing
from causalwire.tables.axes import NAMES, SAMPLE, STATISTIC, TIME, VALUES, axis_columns, headings_of
from causalwire.tables.cells import (
    column_texts,
    decoded,
    note_missing_spellings,
    read_cells,
    variable_names,
)
from causalwire.tables.frames import UNNAMED, note_lookalikes, read_axes
from causalwire.tables.reading import Place, Reading
from causalwire.tables.samples import Samples, identify_samples, left_out

_MOST_COLUMNS = 30
# Above text these name the variables, and above numbers they are one.
_MEASURED = re.compile(
    r"(protein|peptide|metabolite|analyte|cytokine|marker|target|taxon|otu)s?"
    r"([ _.]?name)?",
    re.IGNORECASE,
)
# What melt, pivot_longer and gather call the column of the former headings.
_MELTED = ("variable", "name", "key")

# A number for each row, in the smallest type that holds them, since the rows run to millions.
Codes = NDArray[np.integer[Any]]


def repetitive_columns(headings: list[str], reading: Reading) -> list[int]:
    """The columns whose few cells fill many rows, if the headings are those of a long table."""
    is_likely = reading.layout == "long" or any(
        NAMES.is_meant(each, reading.names) or VALUES.is_meant(each, reading.values)
        for each in headings
    )
    return _split(headings, reading)[0] if is_likely and len(headings) <= _MOST_COLUMNS else []


def is_long(frame: pd.DataFrame, reading: Reading) -> bool:
    """Whether a column of names repeats, and accounts for the repeats among the occasions."""
    if frame.shape[1] > _MOST_COLUMNS:
        return False
    headings = headings_of(frame)
    keys, others = _split(headings, reading)
    sampled = _sample_columns(headings, reading)
    if not any(_may_be_time(headings[i], reading) or i in sampled for i in keys):
        return False
    texts = _name_candidates(frame, others, reading)
    numbers = [i for i in others if i not in texts and frame.dtypes.iloc[i].kind != "O"]
    if not texts or not (
        len(numbers) <= 1 < len(others) <= 2 + len(texts)
        or _is_titled(headings[texts[0]], reading)
        or any(VALUES.has_name(headings[i]) for i in others)
    ):
        return False
    names, labels = _number_cells(frame.iloc[:, texts[0]])
    occasions, occasion_count = _number_rows(frame, keys)
    # A column of categories beside a time has one name at each occasion, and a long table several.
    pairs = _count_pairs(occasions, names, (occasion_count, len(labels)))
    is_named = NAMES.is_meant(headings[texts[0]], reading.names)
    return pairs >= 1.5 * max(occasion_count, len(labels)) and (is_named or pairs == len(frame))


def from_long(frame: pd.DataFrame, reading: Reading, place: Place) -> Table:
    headings = headings_of(frame)
    keys, others = _split(headings, reading)
    names_at, values_at = _find_names_and_values(frame, others, reading)
    if not keys:
        raise InvalidInput(
            f"None of {listing(headings)} is known as a time or a sample. Name the time column "
            "with the time option (--time).",
            "UNKNOWN_COLUMN",
        )
    named = next((i for i in _sample_columns(headings, reading) if i in keys), None)
    is_timed = any(_may_be_time(headings[i], reading) for i in keys)
    occasions, occasion_count = _number_rows(frame, keys)
    # They are numbered in order of appearance, so each starts where the running maximum meets it.
    firsts = np.maximum.accumulate(occasions).searchsorted(
        np.arange(occasion_count, dtype=occasions.dtype)
    )
    about = decoded(frame.take(firsts))
    if named is not None and (reading.samples is not None or not is_timed):
        sample_names = column_texts(about.iloc[:, named])
        samples = identify_samples(sample_names, reading)
        notes = left_out(sample_names, samples.kept)
    else:
        reading.refuse("samples", "pattern", why="no column holds the names of samples")
        axes = read_axes(about.iloc[:, keys], reading, lambda row: place(int(firsts[row])))
        samples, notes = Samples(list(range(len(firsts))), axes), []

    codes, labels = _number_cells(frame.iloc[:, names_at])
    variables, name_notes = variable_names(
        labels, lambda code: place(int((codes == code).argmax()))
    )
    name_notes += note_lookalikes(variables)
    column = frame.iloc[:, values_at]
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
    else:
        cells = read_cells(column.astype(object).rename(headings[values_at]), place)
        if cells.categories is not None:
            raise InvalidInput(
                f"Column {headings[values_at]!r} holds text. Name the column of numbers with the "
                "values option (--values).",
                "NOT_A_NUMBER",
            )
        numbers = cells.values
        notes += note_missing_spellings([cells])
    check_finite(numbers[:, None], [headings[values_at]], place)
    values = _spread(numbers, occasions, codes, variables, reading, place)
    if reading.repeats is not None:
        notes.append(Note("REPEATS_AVERAGED", "Values that share a time and series are averaged."))

    text = (
        f"The table is read as long: {headings[names_at]!r} names the variable, and "
        f"{headings[values_at]!r} is its value."
    )
    notes = [Note("LAYOUT", text), *name_notes, *notes]
    if unused := [headings[i] for i in others if i not in (names_at, values_at)]:
        notes.append(Note("COLUMN_IGNORED", f"Left out {listing(unused)}, as annotation."))
    if len(samples.kept) < len(values):
        values = values[samples.kept]
    return samples.axes.applied_to(Table(values, variables, notes=notes))


def _may_be_time(heading: str, reading: Reading) -> bool:
    return TIME.is_meant(heading, reading.time) or bool(TIME.doubtful.fullmatch(heading))


def _is_titled(heading: str, reading: Reading) -> bool:
    return NAMES.is_meant(heading, reading.names) or bool(_MEASURED.fullmatch(heading))


def _sample_columns(headings: list[str], reading: Reading) -> list[int]:
    """Those headed as samples, or else the one that melting a table of genes as rows has made."""
    if (titled := SAMPLE.columns(headings)) or any(_may_be_time(h, reading) for h in headings):
        return titled
    is_melted = any(VALUES.is_meant(each, reading.values) for each in headings) and any(
        _is_titled(each, reading) for each in headings if each not in _MELTED
    )
    return [i for i, each in enumerate(headings) if each in _MELTED][-1:] if is_melted else []


def _split(headings: list[str], reading: Reading) -> tuple[list[int], list[int]]:
    """The columns that say when and in which series a row was measured, and the others."""
    keys = [
        i
        for i in sorted({*axis_columns(headings, reading), *_sample_columns(headings, reading)})
        if headings[i] not in (reading.names, reading.values)
    ]
    others = [i for i, each in enumerate(headings) if i not in keys and not UNNAMED.fullmatch(each)]
    return keys, others


def _name_candidates(frame: pd.DataFrame, columns: list[int], reading: Reading) -> list[int]:
    """The columns that could name the variables, likeliest first."""
    headings = headings_of(frame)
    if named := [i for i in columns if NAMES.is_meant(headings[i], reading.names)]:
        return named
    texts = [i for i in columns if frame.dtypes.iloc[i].kind == "O"]
    texts = [i for i in texts if not VALUES.is_meant(headings[i], reading.values)]
    return sorted(texts, key=lambda i: not _is_titled(headings[i], reading))


def _find_names_and_values(
    frame: pd.DataFrame, others: list[int], reading: Reading
) -> tuple[int, int]:
    headings = headings_of(frame)
    if reading.names is not None:
        NAMES.find(headings, reading.names)
    names = _name_candidates(frame, others, reading)
    numbers = [i for i in others if i not in names and frame.dtypes.iloc[i].kind != "O"]
    values_at = VALUES.find(headings, reading.values)
    numbers = [i for i in numbers if not STATISTIC.fullmatch(headings[i].lower())] or numbers
    if values_at is None and len(numbers) == 1:
        values_at = numbers[0]
    if not names or values_at is None or values_at == names[0]:
        option = "values" if names else "names"
        raise InvalidInput(
            f"The table seems long, but which of {listing(headings[i] for i in others)} holds the "
            f"variables' {option}? Name it with the {option} option (--{option}); or, if each "
            "column is a variable, give --layout columns.",
            "AMBIGUOUS_COLUMN",
        )
    return names[0], values_at


def _number_cells(column: pd.Series[Any]) -> tuple[Codes, list[str]]:
    """Each row's index into the distinct cells, among which stray spaces do not count."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, used = _in_order_of_appearance(column.cat.codes.to_numpy())
        cells: Any = pd.Categorical.from_codes(used, dtype=column.dtype)
    else:
        codes, cells = pd.factorize(column, use_na_sentinel=False)
    spellings, texts = pd.factorize(np.array(column_texts(pd.Series(cells)), object))
    if len(texts) < len(cells) or codes.dtype.kind != "u":
        codes = spellings.astype(np.min_scalar_type(len(texts)))[codes]
    return codes, texts.tolist()


def _in_order_of_appearance(codes: Codes) -> tuple[Codes, Codes]:
    """As `pd.factorize`, which would take eight bytes for each row."""
    used = pd.unique(codes)
    if (top := int(used.max())) > len(codes):
        return pd.factorize(codes)[0].astype(np.min_scalar_type(len(used))), used
    # The last place is for -1, a missing cell.
    numbers = np.empty(top + 2, np.min_scalar_type(len(used)))
    numbers[used] = np.arange(len(used))
    return numbers[codes], used


def _number_rows(frame: pd.DataFrame, columns: list[int]) -> tuple[Codes, int]:
    """Number the combinations of these columns' cells in order of appearance, and count them."""
    numbers = _number_cells(frame.iloc[:, columns[0]])[0]
    for position in columns[1:]:
        codes, cells = _number_cells(frame.iloc[:, position])
        numbers = _in_order_of_appearance(_paired(numbers, codes, len(cells)))[0]
    return numbers, int(numbers.max()) + 1


def _paired(rows: Codes, columns: Codes, width: int) -> Codes:
    """Each pair's place in a grid of that width."""
    places = rows.astype(np.min_scalar_type((int(rows.max()) + 1) * width))
    places *= width
    places += columns
    return places


def _is_sparse(shape: tuple[int, int], row_count: int) -> bool:
    return shape[0] * shape[1] > 100 * row_count + 10**6


def _count_pairs(occasions: Codes, names: Codes, shape: tuple[int, int]) -> int:
    """How many distinct pairs there are. Ticking them off in a grid is far leaner than hashing."""
    if _is_sparse(shape, len(names)):
        return len(pd.unique(_paired(occasions, names, shape[1])))
    is_given = np.zeros(shape[0] * shape[1], np.bool_)
    is_given[_paired(occasions, names, shape[1])] = True
    return int(np.count_nonzero(is_given))


def _spread(
    numbers: NDArray[np.float64],
    occasions: Codes,
    codes: Codes,
    variables: list[str],
    reading: Reading,
    place: Place,
) -> NDArray[np.float64]:
    """Lay the values out as occasions x variables. What no row gives is missing."""
    shape = (int(occasions.max()) + 1, len(variables))
    if _is_sparse(shape, len(numbers)):
        raise InvalidInput(
            "Hardly any variables share a time and a series. Check which columns those are, with "
            "--time, --series and --names.",
            "INVALID_DATA",
        )
    if _count_pairs(occasions, codes, shape) < len(numbers):
        cells = _paired(occasions, codes, len(variables))
        if reading.repeats is None:
            row = int(pd.Index(cells).duplicated().argmax())
            raise InvalidInput(
                f"{variables[codes[row]]!r} has two values for one time and series, in "
                f"{place(int((cells == cells[row]).argmax()))} and {place(row)}. Name the columns "
                "that tell them apart with the series option (--series), or average them with "
                "--repeats mean.",
                "REPEATED_TIME",
            )
        means = pd.Series(numbers).groupby(cells).mean()
        occasions, codes = np.divmod(means.index.to_numpy(), len(variables))
        numbers = np.asarray(means, np.float64)
    values = np.full(shape, np.nan)
    values[occasions, codes] = numbers
    return values

"""Read a column that is not plainly numeric, as numbers or as categories."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.dataset import Categories
from causalwire.errors import InvalidInput
from causalwire.notes import Note, listing
from causalwire.tables.reading import Place

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
# These are missing only among numbers: "-" is a gap in an alignment, and "None" a kind of damage.
_MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "\\n"}
    | {"missing", "n.a.", "n.d.", "n/a", "na", "nd", "none", "null"}
)
TRUTH_VALUES = {"false": 0.0, "true": 1.0}
# Meant as a number, though not readable as one: "1,5", "12%", "<0.01", "$3", "0.4 mg".
_DRESSED_NUMBER = re.compile(r"[-+($€£]*\d[\d.,'\s]*[%)$€£]?|\W*\d*[.,]\d+\s*[^\d]*")
_GROUPED = re.compile(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")
# So few such cells, each repeated, are the labels of bins: "<0.2" and ">0.2".
_MOST_BINS = 5
# What Excel makes of SEPT2 and MARCH1.
_NAME_AS_DATE = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[-.] ?(Mar|Mrz|Sep|Dec|Dez|Oct|Okt|Feb|Apr|Nov)|(Mar|Sep|Dec|Oct)-\d\d"
    r"|\d\d?[/.]\d\d?[/.]\d{4}"
)
_GATHERED_PARTS = 16


@dataclass(frozen=True)
class Cells:
    """A column's values, which are codes if it has `categories`.

    `read_as_missing` holds the spellings that were taken for missing, but might have been levels.
    """

    values: NDArray[np.float64]
    categories: Categories | None = None
    read_as_missing: tuple[str, ...] = ()


def as_number(text: str) -> float | None:
    # float() reads "1_2" as twelve.
    if "_" in text:
        return None
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def plain_text(value: object) -> str:
    return unicodedata.normalize("NFC", str(value)).strip()


def _cell_text(value: object) -> str:
    """A label that was parsed as a number loses the .0 that it never had."""
    return plain_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def column_texts(column: pd.Series[Any]) -> list[str]:
    """Each cell as a name. NA may be one, so only an empty cell gives ""."""
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return ["" if is_empty else _cell_text(cell) for cell, is_empty in cells]


def variable_names(names: list[str], place: Place) -> tuple[list[str], list[Note]]:
    if "" in names:
        raise InvalidInput(
            f"The variable in {place(names.index(''))} has no name. Name it, remove it, or take "
            "the names from another column with the names option (--names).",
            "EMPTY_NAME",
        )
    dates = list(filter(_NAME_AS_DATE.fullmatch, names))
    text = (
        f"The names {listing(dates)} look like genes such as SEPT2 or MARCH1 that a spreadsheet "
        "turned into dates. They are kept as they are; restore them in the file."
    )
    return names, [Note("NAMES_AS_DATES", text)] if dates else []


def note_missing_spellings(columns: Iterable[Cells]) -> list[Note]:
    spellings = sorted({text for each in columns for text in each.read_as_missing})
    text = f"Among numbers, {listing(spellings)} is read as missing."
    return [Note("MISSING_SPELLING", text)] if spellings else []


def gather(
    frame: pd.DataFrame, columns: Sequence[int], parsed: Mapping[int, Cells]
) -> NDArray[np.float64]:
    """Put columns side by side as floats, taking those that were text from `parsed`."""
    run = _as_slice(np.array(columns, np.intp))
    if not parsed and isinstance(run, slice) and (frame.dtypes.iloc[run] == np.float64).all():
        # A view, if they lie in one block, as those read from a text file do.
        return frame.iloc[:, run].to_numpy()
    values = np.empty((len(frame), len(columns)), order="F")
    plain = np.array([i for i, column in enumerate(columns) if column not in parsed], np.intp)
    # In parts, since pandas copies what it selects, and once more to join the types.
    for part in np.array_split(plain, 1 + min(_GATHERED_PARTS, values.size // 2**18)):
        selected = frame.iloc[:, _as_slice(np.take(columns, part).astype(np.intp))]
        values[:, _as_slice(part)] = selected.to_numpy(np.float64, na_value=np.nan)
    for i, column in enumerate(columns):
        if column in parsed:
            values[:, i] = parsed[column].values
    return values


def _as_slice(positions: NDArray[np.intp]) -> NDArray[np.intp] | slice:
    """A run of positions as a slice, which needs no copy."""
    is_run = positions.size and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if is_run else positions


def decoded(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its pandas categoricals as plain columns, whose cells are yet to be judged."""
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(position, np.asarray(frame.iloc[:, position]))
    return frame


def with_usual_types(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with Arrow's text as pandas' own, and an index whose type shows what it holds."""
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "U":
            frame.isetitem(position, frame.iloc[:, position].astype("str").array)
        elif isinstance(dtype, pd.ArrowDtype) and dtype.type in (list, dict):
            frame.isetitem(position, frame.iloc[:, position].to_numpy(object))
    if isinstance(frame.index, pd.MultiIndex):
        levels: list[Any] = [_usual_index(level) for level in frame.index.levels]
        frame.index = frame.index.set_levels(levels)
    else:
        frame.index = _usual_index(frame.index)
    return frame


def _usual_index(index: pd.Index[Any]) -> pd.Index[Any]:
    if isinstance(index.dtype, pd.ArrowDtype | pd.CategoricalDtype):
        index = index.astype(object).infer_objects()
    return pd.DatetimeIndex(index) if index.inferred_type == "date" else index


def factorise(column: pd.Series[Any]) -> tuple[NDArray[np.intp], list[str]]:
    """Give each row's index into the column's distinct texts, stripped; -1 where it is missing."""
    codes, distinct = pd.factorize(column)
    texts = list(map(_cell_text, distinct.tolist()))
    kept = list(dict.fromkeys(text for text in texts if text not in MISSING))
    index = {text: code for code, text in enumerate(kept)}
    if len(kept) < len(texts):
        codes = np.take([*(index.get(text, -1) for text in texts), -1], codes)
    return codes, kept


def lookalikes(labels: Iterable[str]) -> list[str]:
    """The first labels that differ only in case, width or a closing full stop, if any do."""
    by_plain_form = defaultdict(list)
    for label in labels:
        by_plain_form[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(label)
    return next((group for group in by_plain_form.values() if len(group) > 1), [])


def read_cells(column: pd.Series[Any], place: Place) -> Cells:
    """Read text as numbers if it is mostly numbers, and otherwise as levels in sorted order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = Categories(tuple(map(str, column.cat.categories)), bool(column.cat.ordered))
        return Cells(_look_up(range(len(declared.levels)), column.cat.codes.to_numpy()), declared)

    codes, texts = factorise(column)
    numbers = [as_number(text) for text in texts]
    if all(text.lower() in TRUTH_VALUES for text in texts):
        return Cells(_look_up([TRUTH_VALUES[text.lower()] for text in texts], codes))
    words = [code for code, number in enumerate(numbers) if number is None]
    strays = [code for code in words if texts[code].lower() not in _MISSING_AMONG_NUMBERS]
    if not strays and len(words) < len(texts):
        return Cells(_look_up(numbers, codes), None, tuple(texts[code] for code in words))

    dressed = [code for code in strays if _DRESSED_NUMBER.fullmatch(texts[code])]
    if len(words) == len(texts) <= min(_MOST_BINS, len(column) / 2):
        dressed = []
    numeric = [code for code, number in enumerate(numbers) if number is not None] + dressed
    true_words = sorted(set(strays) - set(dressed))
    numeric_rows = np.isin(codes, numeric).sum() if numeric else 0
    # Measured fractions hardly repeat, unlike levels, however often a word stands in for them.
    are_measured = 2 * len(numeric) > numeric_rows and any(each and each % 1 for each in numbers)
    if (
        len(numeric) > 2 * len(true_words)
        or (are_measured and len(numeric) >= len(true_words))
        or (numeric and numeric_rows > np.isin(codes, true_words).sum())
    ):
        row = int(np.isin(codes, strays).argmax())
        raise InvalidInput(
            f"Column {str(column.name)!r} holds numbers, but {place(row)} has "
            f"{texts[codes[row]]!r}. Write a plain number such as 1234.5, or NA if it is missing."
            + (
                " Digits may be grouped if --decimal names the decimal mark."
                if _GROUPED.fullmatch(texts[codes[row]])
                else ""
            ),
            "NOT_A_NUMBER",
        )
    rank = {level: code for code, level in enumerate(sorted(texts))}
    return Cells(_look_up([rank[text] for text in texts], codes), Categories(tuple(rank)))


def _look_up(numbers: Iterable[Any], codes: NDArray[np.integer[Any]]) -> NDArray[np.float64]:
    return np.array([*numbers, np.nan], np.float64).take(codes)

"""Read a column that is not plainly numeric, as numbers or as categories."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalwire.dataset import Categories
from causalwire.errors import InvalidInput

# Words a row's place for a message, from its index: "row 3" or "line 4".
Place = Callable[[int], str]

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
# These are missing only among numbers: "-" is a gap in an alignment, and "None" a kind of damage.
_MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "\\n"}
    | {"missing", "n.a.", "n.d.", "n/a", "na", "nd", "none", "null"}
)
TRUTH_VALUES = {"false": 0.0, "true": 1.0}
# Meant as a number, though not readable as one: "1,5", "12%", "<0.01", "$3", "0.4 mg".
_DRESSED_NUMBER = re.compile(r"[-+($€£]*\d[\d.,'\s]*[%)$€£]?|\W*\d*[.,]\d+\s*[^\d]*")
# So few such cells, each repeated, are the labels of bins: "<0.2" and ">0.2".
_MOST_BINS = 5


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


def factorise(column: "pd.Series[Any]") -> tuple[NDArray[np.intp], list[str]]:
    """Give each row's index into the column's distinct texts, stripped; -1 where it is missing."""
    codes, distinct = pd.factorize(column)
    texts = list(map(plain_text, distinct.tolist()))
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


def read_cells(column: "pd.Series[Any]", place: Place) -> Cells:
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
    if len(numeric) > 2 * len(true_words) or (
        numeric and np.isin(codes, numeric).sum() > np.isin(codes, true_words).sum()
    ):
        row = int(np.isin(codes, strays).argmax())
        raise InvalidInput(
            f"Column {str(column.name)!r} holds numbers, but {place(row)} has "
            f"{texts[codes[row]]!r}. Write a plain number such as 1234.5, or NA if it is missing.",
            "NOT_A_NUMBER",
        )
    rank = {level: code for code, level in enumerate(sorted(texts))}
    return Cells(_look_up([rank[text] for text in texts], codes), Categories(tuple(rank)))


def _look_up(numbers: Iterable[Any], codes: NDArray[np.integer[Any]]) -> NDArray[np.float64]:
    return np.array([*numbers, np.nan], np.float64).take(codes)

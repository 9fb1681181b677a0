"""Checks of option values. Each returns the value in plain form, or says what it must be."""

import re
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NoReturn

from causalwire.errors import InvalidInput
from causalwire.notes import listing

Check = Callable[[str, Any], Any]


def refuse(name: str, value: object, expected: str) -> NoReturn:
    raise InvalidInput(f"{name} must be {expected}, not {reprlib.repr(value)}.", "INVALID_OPTION")


def _is_number(value: object, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def flag(name: str, value: Any) -> bool:
    # An array would be compared cell by cell.
    if not isinstance(value, Hashable) or value not in {True, False}:
        refuse(name, value, "True or False")
    return bool(value)


def fraction(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 < value < 1):
        refuse(name, value, "a number above 0 and below 1")
    return float(value)


def positive_share(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 < value <= 1):
        refuse(name, value, "a number above 0 and at most 1")
    return float(value)


def number(least: float, most: float) -> Check:
    def check(name: str, value: Any) -> float:
        if not (_is_number(value) and least <= value <= most):
            refuse(name, value, f"a number from {least:g} to {most:g}")
        return float(value)

    return check


def positive_number(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 < value < float("inf")):
        refuse(name, value, "a finite number above 0")
    return float(value)


def whole_number(least: int, most: int = 2**31 - 1) -> Check:
    def check(name: str, value: Any) -> int:
        if not (_is_number(value, Integral) and least <= value <= most):
            refuse(name, value, f"a whole number from {least:,} to {most:,}")
        return int(value)

    return check


def one_of(choices: Sequence[str]) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            refuse(name, value, f"one of {listing(choices)}")
        return str(value)

    return check


def column_name(contents: str) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or not value:
            refuse(name, value, f"the name of the column of the data that holds {contents}")
        return str(value)

    return check


def path(name: str, value: Any) -> Path:
    if not isinstance(value, str | PathLike) or not fspath(value):
        refuse(name, value, "the path of a file")
    return Path(value).expanduser()


def text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        refuse(name, value, "some text")
    return value.strip()


def token(name: str, value: Any) -> str:
    # The value stays out of the message.
    if not isinstance(value, str) or not re.fullmatch(r"[!-~]+", value.strip()):
        raise InvalidInput(
            f"{name} must be one word of ASCII letters, digits and punctuation.", "INVALID_OPTION"
        )
    return value.strip()


def names(name: str, value: Any) -> tuple[str, ...]:
    """One name or several. None at all is refused, since the wire would read it as "all"."""
    if isinstance(value, str):
        return (value,)
    given = tuple(map(str, value)) if isinstance(value, Iterable) else ()
    if not given:
        refuse(name, value, "a list of at least one variable name")
    return given


def rows_of(row_type: Any, *later_checks: Check) -> Check:
    """Check named tuples that start with a source and a target, and go on as `later_checks` say.

    They may come as a list, as a DataFrame with those columns, or as a mapping from pairs.
    """
    columns = list(row_type._fields)
    expected = f"a list of ({', '.join(columns)})"

    def check_row(name: str, row: Any) -> Any:
        cells = tuple(row) if isinstance(row, Iterable) and not isinstance(row, str) else ()
        if len(cells) != len(columns):
            refuse(f"Each entry of {name}", row, f"({', '.join(columns)})")
        source, target, *later = cells
        place = f"In {name}, the value for {source!r} -> {target!r}"
        checked = (check(place, cell) for check, cell in zip(later_checks, later, strict=True))
        return row_type(str(source), str(target), *checked)

    def check(name: str, value: Any) -> tuple[Any, ...]:
        if hasattr(value, "itertuples"):
            table = value[columns] if set(columns) <= set(value.columns) else value
            value = table.itertuples(index=False, name=None)
        elif isinstance(value, Mapping) and later_checks:
            value = [(*pair, cell) for pair, cell in value.items()]
        if isinstance(value, str) or not isinstance(value, Iterable):
            refuse(name, value, expected)
        return tuple(check_row(name, row) for row in value)

    return check

"""Give categories the order that the caller declares, matching variables and levels by name."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Categories, Levels, Table
from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.tables.cells import TRUTH_VALUES, as_number, plain_text


def with_levels(table: Table, levels: Levels) -> Table:
    """Recode the named variables as ordered categories."""
    if not isinstance(levels, Mapping):
        raise InvalidInput(
            "levels must map each variable to its levels from low to high, as in "
            "{'dose': ['low', 'high']}. cw.read also takes a file of them.",
            "INVALID_OPTION",
        )
    orders = {str(name).strip(): order for name, order in levels.items()}
    position = {name: column for column, name in enumerate(table.variables)}
    if unknown := [name for name in orders if name not in position]:
        raise InvalidInput(
            f"Levels are given for {listing(unknown)}, but the variables are "
            f"{listing(table.variables)}. Correct or remove those entries.",
            "UNKNOWN_VARIABLE",
        )
    values, categories = table.values.copy(), dict(table.categories)
    for name, order in orders.items():
        labels = _labels(name, order)
        _recode(name, values[:, position[name]], categories.get(name), labels)
        categories[name] = Categories(labels, ordered=True)
    return replace(table, values=values, categories=categories)


def _labels(name: str, order: Any) -> tuple[str, ...]:
    is_list = isinstance(order, Iterable) and not isinstance(order, str | Set | Mapping)
    if not is_list or not (labels := tuple(map(plain_text, order))):
        raise InvalidInput(
            f"The levels of {name!r} must be a list from low to high, not {order!r}.",
            "INVALID_OPTION",
        )
    return labels


def _recode(
    name: str, column: NDArray[np.float64], own: Categories | None, labels: tuple[str, ...]
) -> None:
    """Replace each value by its level's place among `labels`."""
    known = ~np.isnan(column)
    present, codes = np.unique(column[known], return_inverse=True)
    if own is None:
        spelling = {value: f"{value:.15g}" for value in present.tolist()}
        meant = [TRUTH_VALUES.get(label.lower(), as_number(label)) for label in labels]
    else:
        spelling = dict(enumerate(map(plain_text, own.levels)))
        code_of = {level: code for code, level in spelling.items()}
        meant = [code_of.get(label) for label in labels]
    if unknown := [
        each for each, value in zip(labels, meant, strict=True) if value not in spelling
    ]:
        raise InvalidInput(
            f"{name!r} has no level {listing(unknown)}: it holds "
            f"{listing(spelling.values()) or 'nothing'}. Correct or remove it in the levels.",
            "UNKNOWN_LEVEL",
        )
    place = {value: code for code, value in enumerate(meant)}
    if len(place) < len(labels):
        raise InvalidInput(
            f"The levels of {name!r} ({listing(labels)}) hold a repeat. List each once.",
            "INVALID_CATEGORY",
        )
    if unlisted := [spelling[value] for value in present.tolist() if value not in place]:
        raise InvalidInput(
            f"{name!r} holds {listing(unlisted)}, which its levels leave out. List them all.",
            "UNKNOWN_LEVEL",
        )
    column[known] = np.take([place[value] for value in present.tolist()], codes)

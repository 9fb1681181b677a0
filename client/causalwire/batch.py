"""Many datasets under one set of options, each of which succeeds or fails alone."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

from causalwire import checks
from causalwire.call import Call, Plan
from causalwire.errors import Error
from causalwire.graph import Graph


class Outcome(NamedTuple):
    """One dataset's graph, or else its error."""

    id: Any
    graph: Graph | None
    error: Error | None = None


def items_of(datasets: Any) -> Iterator[tuple[object, object]]:
    """Each dataset after its id, without looking ahead."""
    if isinstance(datasets, Mapping):
        return iter(datasets.items())
    if (
        isinstance(datasets, str)
        or hasattr(datasets, "columns")
        or not isinstance(datasets, Iterable)
    ):
        checks.refuse("datasets", datasets, "a mapping or an iterable of datasets")
    return (identified(position, item) for position, item in enumerate(datasets))


def identified(position: int, item: object) -> tuple[object, object]:
    """An item's id is the first of a pair, or its path, or else its position."""
    if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str | int | PathLike):
        return item[0], item[1]
    return (item if isinstance(item, str | PathLike) else position), item


def call_for(plan: Plan, data: object) -> Call:
    """`data` may also be a path, or a function that loads it when its turn comes."""
    if isinstance(data, str | PathLike):
        from causalwire.readers import read

        data = partial(read, data)
    try:
        return plan.call(data() if callable(data) else data)
    except Error:
        raise
    except Exception as error:  # The caller's own loader may raise anything.
        raise Error(
            f"Loading the dataset raised {type(error).__name__}: {error}", "LOAD_FAILED"
        ) from error

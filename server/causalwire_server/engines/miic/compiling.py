"""The two cases between `compiled` and `borrowing`. Each spares seconds of the first run."""

from collections.abc import Callable
from typing import Any, TypeVar

from causalwire_server.engines.compiled import borrowing, compiled

_Function = TypeVar("_Function", bound=Callable[..., Any])


def internal(function: _Function) -> _Function:
    """Compile a function that allocates, and that only compiled code calls."""
    return _counting_references(borrowing(function), True)


def borrowing_entry(function: _Function) -> _Function:
    """Compile a function that Python calls, and that allocates nothing."""
    return _counting_references(compiled(function), False)


def _counting_references(dispatcher: _Function, counts: bool) -> _Function:
    dispatcher.targetoptions["_nrt"] = counts  # type: ignore[attr-defined]
    return dispatcher

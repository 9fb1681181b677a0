"""Variants of `compiled` and `borrowing`, for a shorter first run and cheaper calls."""

from collections.abc import Callable
from typing import Any

from causalwire_server.engines.compiled import borrowing, compiled


def internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that allocates, and that only compiled code calls."""
    return _with_options(borrowing(function), _nrt=True)


def borrowing_entry[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and that allocates nothing."""
    return _with_options(compiled(function), _nrt=False)


def merged[Function: Callable[..., Any]](function: Function) -> Function:
    """As `borrowing`, but merged into its callers, since passing many arrays outweighs its work.

    Unlike with `inlined`, that happens to machine code, which is quicker to compile.
    """
    return _with_options(borrowing(function), forceinline=True)


def _with_options[Function: Callable[..., Any]](dispatcher: Function, **options: bool) -> Function:
    dispatcher.targetoptions.update(options)  # type: ignore[attr-defined]
    return dispatcher

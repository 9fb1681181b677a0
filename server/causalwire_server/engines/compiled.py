"""Compiled loops: cached on disk where that is possible, and free of the interpreter lock."""

import logging
import threading
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use.

    numba notices an edit only in the file of the cached function itself. After editing a function
    that others call, delete the `__pycache__` folders.
    """
    try:
        return cast(Function, numba.njit(function, cache=True, **_OPTIONS))
    except RuntimeError:  # No directory is writable.
        return cast(Function, numba.njit(function, **_OPTIONS))


def borrowing[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that allocates nothing and that only compiled code calls.

    It then needs no reference counts, which for a large tuple of arrays cost more than a small
    call's work, and no wrapper for Python, which takes longer to compile than the function.
    """
    lean = {"_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(function, **lean, **_OPTIONS))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into each compiled caller, so that the loop around it can vectorise."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    def __init__(self) -> None:
        self._unsaid = threading.Lock()

    def on_start(self, started: Any) -> None:
        is_ours = started.data["dispatcher"].py_func.__module__.startswith("causalwire_server.")
        if is_ours and self._unsaid.acquire(blocking=False):
            logging.getLogger("causalwire").warning(
                "Compiling the engine for this machine. That takes some seconds, and is cached."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())

"""Files out: a graph in the format that the file's extension names."""

import os
import secrets
from collections.abc import Callable, Collection
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from causalwire.errors import Error, InvalidInput
from causalwire.export.delimited import DELIMITERS, write_edge_table, write_table
from causalwire.export.document import load, write_document
from causalwire.graph import Graph
from causalwire.notes import listing

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["DELIMITERS", "WRITERS", "check_destination", "load", "save", "save_table"]

WRITERS: dict[str, Callable[[Graph, BinaryIO], None]] = {
    **{suffix: partial(write_edge_table, delimiter=each) for suffix, each in DELIMITERS.items()},
    ".json": write_document,
}


def check_destination(path: str | PathLike[str], suffixes: Collection[str] = WRITERS) -> Path:
    """Refuse a path that `save` could not write, so that callers can ask before long work."""
    given = Path(path).expanduser()
    # Write through a link, as opening it would, instead of replacing it.
    destination = Path(os.path.realpath(given))
    if given.suffix.lower() not in suffixes:
        fault = f"its extension names no format. Use one of {listing(suffixes, most=20)}"
    elif not os.access(destination.parent, os.W_OK) or not destination.parent.is_dir():
        fault = "its folder is missing or read-only"
    elif os.access(destination, os.F_OK) and not (
        destination.is_file() and os.access(destination, os.W_OK)
    ):
        fault = "it exists, and is not a writable file"
    else:
        return destination
    raise InvalidInput(f"Cannot write {given}: {fault}.", "INVALID_OUTPUT")


def save(graph: Graph, path: str | PathLike[str]) -> None:
    _write_whole(path, WRITERS, lambda file, suffix: WRITERS[suffix](graph, file))


def save_table(table: "pd.DataFrame", path: str | PathLike[str]) -> None:
    _write_whole(
        path, DELIMITERS, lambda file, suffix: write_table(table, file, DELIMITERS[suffix])
    )


def _write_whole(
    path: str | PathLike[str], suffixes: Collection[str], write: Callable[[BinaryIO, str], None]
) -> None:
    """Write the file whole, or leave what was there."""
    destination = check_destination(path, suffixes)
    # tempfile would make the result readable by its owner alone.
    draft = destination.with_name(f".causalwire-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            write(file, Path(path).suffix.lower())
        if destination.exists():
            draft.chmod(destination.stat().st_mode)
        draft.replace(destination)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.", "WRITE_FAILED") from error
    finally:
        draft.unlink(missing_ok=True)

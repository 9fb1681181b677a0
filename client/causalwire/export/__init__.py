"""Files out: a graph in the format that the file's extension names."""

import os
import secrets
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from causalwire.errors import Error, InvalidInput
from causalwire.export.document import load, write_document
from causalwire.export.edge_table import write_edge_table
from causalwire.graph import Graph
from causalwire.notes import listing

__all__ = ["WRITERS", "check_destination", "load", "save"]

WRITERS: dict[str, Callable[[Graph, BinaryIO], None]] = {
    ".tsv": partial(write_edge_table, delimiter="\t"),
    ".csv": partial(write_edge_table, delimiter=","),
    ".json": write_document,
}


def check_destination(path: str | PathLike[str]) -> Path:
    """Refuse a path that `save` could not write, so that callers can ask before long work."""
    given = Path(path).expanduser()
    # Write through a link, as opening it would, instead of replacing it.
    destination = Path(os.path.realpath(given))
    if given.suffix.lower() not in WRITERS:
        fault = f"its extension names no format. Use one of {listing(WRITERS, most=20)}"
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
    """Write the file whole, or leave what was there."""
    destination = check_destination(path)
    # tempfile would make the result readable by its owner alone.
    draft = destination.with_name(f".causalwire-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            WRITERS[Path(path).suffix.lower()](graph, file)
        if destination.exists():
            draft.chmod(destination.stat().st_mode)
        draft.replace(destination)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.", "WRITE_FAILED") from error
    finally:
        draft.unlink(missing_ok=True)

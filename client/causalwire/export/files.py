"""Write a file whole, or leave what was there."""

import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from causalwire.errors import Error, InvalidInput
from causalwire.notes import listing

DRAFTS = ".causalwire-*.tmp"


def check_destination(path: str | PathLike[str], suffixes: Collection[str]) -> Path:
    """Refuse a path that cannot be written, so that callers can ask before long work."""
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


@contextmanager
def whole_file(path: str | PathLike[str], suffixes: Collection[str]) -> Iterator[BinaryIO]:
    """Open a draft, which takes the place of `path` if the block ends well."""
    destination = check_destination(path, suffixes)
    # tempfile would make the result readable by its owner alone.
    draft = destination.with_name(DRAFTS.replace("*", secrets.token_hex(8)))
    try:
        with draft.open("xb") as file:
            yield file
        if destination.exists():
            draft.chmod(destination.stat().st_mode)
        draft.replace(destination)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.", "WRITE_FAILED") from error
    finally:
        draft.unlink(missing_ok=True)

"""Flags that take a list, written out or as the path of a file."""

import os
import re
from pathlib import Path
from typing import Any, get_type_hints

from causalwire.errors import InvalidInput

_LOOKS_LIKE_FILE = re.compile(r"[^,]*\.(txt|csv|tsv|xlsx)(\.\w+)?", re.IGNORECASE)


def _is_file(text: str) -> bool:
    """A mistyped path counts, so that it is reported as a missing file. So does a pipe."""
    exists = os.access(text, os.F_OK) and not Path(text).is_dir()
    return exists or bool(_LOOKS_LIKE_FILE.fullmatch(text))


def split(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def parse_names(text: str, encoding: str) -> list[str]:
    from causalwire.readers.lists import read_names

    return read_names(text, encoding) if _is_file(text) else split(text)


def parse_rows(text: str, row_type: Any, encoding: str) -> list[tuple[Any, ...]]:
    """Read rows of a source, a target and the later fields of `row_type`."""
    later = dict(list(get_type_hints(row_type).items())[2:])
    if _is_file(text):
        return _rows_from_file(text, later, encoding)
    return [_row_from_arrow(entry, later) for entry in split(text)]


def _row_from_arrow(entry: str, later: dict[str, Any]) -> tuple[Any, ...]:
    try:
        source, rest = entry.split("->")
        target, *cells = rest.rsplit(":", len(later))
        values = [kind(cell) for kind, cell in zip(later.values(), cells, strict=True)]
    except ValueError:
        form = ":".join(["A->B", *later])
        raise InvalidInput(
            f"{entry!r} is neither a file nor an edge. Write '{form}', in quotes, since the shell "
            "reads > itself.",
            "INVALID_OPTION",
        ) from None
    return (source.strip(), target.strip(), *values)


def _rows_from_file(path: str, later: dict[str, Any], encoding: str) -> list[tuple[Any, ...]]:
    from causalwire.readers.lists import edge_values, read_edges
    from causalwire.tables.stacking import located

    edges = read_edges(path, encoding)
    with located(path):
        if not later and "value" in edges:
            # A gold standard lists absent edges too, with a 0.
            edges = edges[[value != 0 for value in edge_values(edges["value"])]]
        columns: list[Any] = [edges["source"], edges["target"]]
        for position, (name, kind) in enumerate(later.items(), 2):
            if position >= edges.shape[1]:
                raise InvalidInput(f"Give each edge's {name} in a further column.", "INVALID_EDGES")
            column = edges[name] if name in edges else edges.iloc[:, position]
            columns.append(column if kind is str else map(kind, edge_values(column)))
    return list(zip(*columns, strict=True))

"""The files that a command line asks for: checked before the work, and written after it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from causalwire.cli.terminal import say
from causalwire.errors import InvalidInput
from causalwire.notes import counted

if TYPE_CHECKING:
    from causalwire.graph import Graph


class Outputs:
    """Files for the graph, and `NAME=FILE` for its further tables."""

    def __init__(self, paths: Iterable[Path], tables: Iterable[str]) -> None:
        self._paths = list(paths)
        self._tables = list(map(_name_and_path, tables))

    def check(self, inputs: Iterable[Path]) -> None:
        from causalwire.export import DELIMITERS, check_destination

        existing = [path for path in map(Path.expanduser, inputs) if os.access(path, os.F_OK)]
        destinations = [(path, check_destination(path)) for path in self._paths]
        destinations += [(path, check_destination(path, DELIMITERS)) for _, path in self._tables]
        taken = set()
        for path, destination in destinations:
            if destination.exists() and any(map(destination.samefile, existing)):
                raise _taken(path, "one of the inputs")
            if destination in taken:
                raise _taken(path, "given for two outputs")
            taken.add(destination)

    def write(self, graph: "Graph") -> None:
        from causalwire.export import save_table

        for path in self._paths:
            graph.save(path)
            say(f"Wrote {counted(graph.edge_count, 'edge')} to {path}.")
        for name, path in self._tables:
            table = graph.table(name)
            save_table(table, path)
            say(f"Wrote {counted(len(table), 'row')} of {name} to {path}.")


def _name_and_path(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if not name or not path:
        raise InvalidInput(
            f"--table takes a name and a file, as in triples=triples.tsv, not {text!r}.",
            "INVALID_OPTION",
        )
    return name, Path(path)


def _taken(path: Path, role: str) -> InvalidInput:
    return InvalidInput(
        f"Cannot write {path}: it is {role}. Choose another name.", "INVALID_OUTPUT"
    )

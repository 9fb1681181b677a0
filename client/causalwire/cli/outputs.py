"""The files that a command line asks for: checked before the work, and written after it."""

import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from causalwire.cli.flags import keyword
from causalwire.cli.terminal import say
from causalwire.errors import InvalidInput
from causalwire.notes import counted, listing
from causalwire.options import Options

if TYPE_CHECKING:
    import pandas as pd

    from causalwire.graph import Graph

_REPORT, _CANDIDATES_IN_A_REPORT = ".html", 200


def output_parameters() -> list[inspect.Parameter]:
    formats = (
        "Write a report (.html), a figure (.png, .svg, .pdf), the edges (.tsv, .csv, .parquet), a "
        "network (.graphml, .cyjs, .sif, .dot) or the whole graph (.json). May be repeated."
    )
    tables = (
        "Write a further table: adjacency, scenic, or one of the engine's, as in "
        "triples=triples.tsv."
    )
    positions = "Where to draw the variables: a file of names, x and y."
    return [
        keyword("output", list[Path], "FILE", formats, "--output", "-o"),
        keyword("table", list[str], "NAME=FILE", tables),
        keyword("positions", Path, "FILE", positions),
    ]


class Outputs:
    """Files for the graph, and `NAME=FILE` for its further tables."""

    def __init__(self, flags: Mapping[str, Any], inputs: Iterable[Path]) -> None:
        from causalwire.readers.lists import read_positions

        self._paths: list[Path] = flags["output"] or []
        self._tables = list(map(_name_and_path, flags["table"] or []))
        placing = flags["positions"]
        self._check([*inputs, *filter(None, [placing])])
        self._positions = read_positions(placing, flags["encoding"]) if placing else None

    def _check(self, inputs: Iterable[Path]) -> None:
        from causalwire.export import TABLE_WRITERS, WRITERS
        from causalwire.export.files import check_destination

        existing = [path for path in map(Path.expanduser, inputs) if os.access(path, os.F_OK)]
        destinations = [(path, check_destination(path, WRITERS)) for path in self._paths]
        destinations += [(path, check_destination(path, TABLE_WRITERS)) for _, path in self._tables]
        taken = set()
        for path, destination in destinations:
            if destination.exists() and any(map(destination.samefile, existing)):
                raise _taken(path, "one of the inputs")
            if destination in taken:
                raise _taken(path, "given for two outputs")
            taken.add(destination)

    def further_options(self, options: Options) -> dict[str, Any]:
        return further_options([path.suffix for path in self._paths], options)

    def write(self, graph: Graph, options: Options, quietly: bool = False) -> Graph:
        """Write the files, and return the graph with the rows that `options` ask for."""
        from causalwire.export import save_table

        asked_for = as_asked(graph, options)
        tell = say if not quietly else lambda message: None
        if unknown := sorted(set(self._positions or ()) - set(graph.variables)):
            tell(f"Note: The positions of {listing(unknown)} are unused: no variable is so named.")
        for path in self._paths:
            as_asked(graph, options, path.suffix).save(path, positions=self._positions)
            tell(f"Wrote {counted(asked_for.edge_count, 'edge')} to {path}.")
        for name, path in self._tables:
            table = _table(asked_for, name)
            save_table(table, path)
            tell(f"Wrote {counted(len(table), 'row')} of {name} to {path}.")
        return asked_for


def further_options(suffixes: Iterable[str], options: Options) -> dict[str, Any]:
    """A report also lists the best pairs that were rejected."""
    has_report = _REPORT in map(str.lower, suffixes)
    return {"candidates": _CANDIDATES_IN_A_REPORT} if has_report and options.selected_only else {}


def as_asked(graph: Graph, options: Options, suffix: str = "") -> Graph:
    """Without the rows that `further_options` added, unless it is for a report."""
    if graph.options.candidates == options.candidates or suffix.lower() == _REPORT:
        return graph
    selected = graph.columns["selected"]
    columns = {name: column[selected] for name, column in graph.columns.items()}
    return replace(graph, columns=columns, options=options)


def _table(graph: Graph, name: str) -> pd.DataFrame:
    if name == "adjacency":
        return graph.adjacency()
    return graph.to_scenic() if name == "scenic" else graph.table(name)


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

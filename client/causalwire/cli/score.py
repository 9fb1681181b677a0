"""`causalwire score`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import causalwire as cw
from causalwire.cli.flags import Encoding
from causalwire.cli.lists import parse_names
from causalwire.cli.terminal import say_notes


def score(
    edges: Annotated[
        Path, typer.Argument(metavar="EDGES", help="What infer wrote, or any list of edges.")
    ],
    truth: Annotated[
        Path,
        typer.Argument(
            metavar="TRUTH",
            help="The true edges: source, target, and optionally 1 or 0, or + or -.",
        ),
    ],
    regulators: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Count only these sources. Names between commas, or a file of names.",
        ),
    ] = None,
    undirected: Annotated[
        bool, typer.Option("--undirected", help="Ignore the edges' directions.")
    ] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Compare edges with a known network."""
    sources = None if regulators is None else parse_names(regulators, encoding)
    scores = cw.score(edges, truth, regulators=sources, directed=not undirected, encoding=encoding)
    say_notes(scores.notes)
    line = "{:<16} {:.10g}" if sys.stdout.isatty() else "{}\t{:.10g}"
    for name, value in scores.as_dict().items():
        print(line.format(name, round(value, 6)), flush=True)

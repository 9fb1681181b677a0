"""`causalwire infer`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import causalwire as cw
from causalwire.cli.engines import choose_engine, engine_parameters
from causalwire.cli.flags import Encoding, flags_of, given_values, with_flags
from causalwire.cli.terminal import print_table, progress_display, say, say_notes
from causalwire.errors import InvalidInput
from causalwire.notes import counted
from causalwire.options import ENGINES, Options, build

if TYPE_CHECKING:
    from causalwire.graph import Graph

_MOST_ROWS_SHOWN = 50


@with_flags([*(flag.parameter("Edges") for flag in flags_of(Options)), *engine_parameters()])
def infer(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA", help="CSV or TSV files. Several are several series."),
    ],
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write .tsv, .csv or .json. May be repeated."
        ),
    ] = None,
    engine: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=f"One of: {', '.join(ENGINES)}. Default: the first that takes the flags given.",
        ),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on the server at HOST:PORT instead of here."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The time column. Default: found by its name."),
    ] = None,
    series: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="The column that tells series apart. Default: found by its name."
        ),
    ] = None,
    encoding: Encoding = "utf-8",
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Give up after so long.")
    ] = None,
    **flags: Any,
) -> None:
    """Infer a causal graph from time series."""
    settings = choose_engine(engine, flags, encoding)
    options = build(Options, given_values(Options, flags, encoding)).as_dict()
    side_files = [
        Path(file)
        for declared in (Options, type(settings))
        for flag in flags_of(declared)
        for file in flag.files(flags[flag.name])
    ]
    _check_outputs(output or [], [*data, *side_files])

    dataset = cw.read(data, time, series, encoding)
    say(f"Read {dataset}.")
    with progress_display() as progress:
        options |= {"timeout": timeout, "progress": progress}
        if server is None:
            graph = cw.infer(dataset, settings, **options)
        else:
            with cw.Client(server) as client:
                graph = client.infer(dataset, settings, **options)

    say_notes(graph.notes)
    for path in output or []:
        graph.save(path)
        say(f"Wrote {counted(graph.edge_count, 'edge')} to {path}.")
    if sys.stdout.isatty():
        _show(graph)
    else:
        _pipe(graph)


def _check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    from causalwire.export import check_destination

    existing = [path for path in map(Path.expanduser, inputs) if os.access(path, os.F_OK)]
    for path in outputs:
        destination = check_destination(path)
        if destination.exists() and any(map(destination.samefile, existing)):
            raise InvalidInput(
                f"Cannot write {path}: it is one of the inputs. Choose another name.",
                "INVALID_OUTPUT",
            )


def _show(graph: "Graph") -> None:
    """Print the columns that fit a terminal, without those that say the same in every row."""
    edges = graph.edges
    if edges.empty:
        print("No edges.")
        return
    shown = ["source", "target", "kind", "lag", "sign", "weight", "score", "confidence", "selected"]
    if (edges["kind"] == "directed").all():
        shown.remove("kind")
    if edges["selected"].all():
        shown.remove("selected")
    rows = edges[shown].head(max(_MOST_ROWS_SHOWN, graph.options.top or 0))
    print_table(rows.assign(sign=rows["sign"].map({1: "+", -1: "-", 0: ""})))
    if len(rows) < len(edges):
        say(f"Showing {len(rows)} of {len(edges):,} edges. A pipe or -o FILE gets them all.")


def _pipe(graph: "Graph") -> None:
    from causalwire.export import WRITERS

    WRITERS[".tsv"](graph, sys.stdout.buffer)
    # A broken pipe must surface here, where typer quiets it, and not as Python exits.
    sys.stdout.flush()

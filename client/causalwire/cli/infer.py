"""`causalwire infer`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import causalwire as cw
from causalwire.cli.engines import choose_engine, engine_parameters
from causalwire.cli.flags import flags_of, given_values, with_flags
from causalwire.cli.inputs import engine_flags, input_parameters, input_side_files, read_inputs
from causalwire.cli.outputs import Outputs
from causalwire.cli.terminal import print_table, progress_display, say, say_notes
from causalwire.options import ENGINES, Options, build

if TYPE_CHECKING:
    from causalwire.graph import Graph

_MOST_ROWS_SHOWN = 50


@with_flags(
    [
        *input_parameters(),
        *(flag.parameter("Edges") for flag in flags_of(Options)),
        *engine_parameters(without="levels"),
    ]
)
def infer(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA",
            help="CSV, TSV, Excel, Parquet or .h5ad files. Several are several series.",
        ),
    ],
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write .tsv, .csv or .json. May be repeated."
        ),
    ] = None,
    table: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FILE",
            help="Write one of the engine's further tables, as in triples=triples.tsv.",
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
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Give up after so long.")
    ] = None,
    **flags: Any,
) -> None:
    """Infer a causal graph from time series or independent samples."""
    encoding = flags["encoding"]
    settings = choose_engine(engine, engine_flags(flags), encoding)
    options = build(Options, given_values(Options, flags, encoding)).as_dict()
    side_files = [
        Path(file)
        for declared in (Options, type(settings))
        for flag in flags_of(declared)
        for file in flag.files(flags[flag.name])
    ]
    outputs = Outputs(output or [], table or [])
    outputs.check([*data, *side_files, *input_side_files(flags)])

    dataset = read_inputs(data, flags)
    say(f"Read {dataset}.")
    with progress_display() as progress:
        options |= {"timeout": timeout, "progress": progress}
        if server is None:
            graph = cw.infer(dataset, settings, **options)
        else:
            with cw.Client(server) as client:
                graph = client.infer(dataset, settings, **options)

    say_notes(graph.notes)
    outputs.write(graph)
    if sys.stdout.isatty():
        _show(graph)
    else:
        _pipe(graph)


def _show(graph: "Graph") -> None:
    """Print the columns that fit a terminal, without those that say the same in every row."""
    edges = graph.edges
    if edges.empty:
        print("No edges.")
        return
    shown = ["source", "target", "kind", "lag", "sign", "weight", "score", "confidence", "selected"]
    if (edges["kind"] == "directed").all():
        shown.remove("kind")
    if not edges["lag"].any():
        shown.remove("lag")
    if "contributors" in edges and (edges["contributors"] != "").any():
        shown.append("contributors")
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

"""`causalwire infer` and `causalwire compare`: files in, one graph out."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from causalwire.cli.analysis import Analysis, analysis_parameters
from causalwire.cli.flags import with_flags
from causalwire.cli.inputs import input_parameters, input_side_files, read_inputs
from causalwire.cli.lists import split
from causalwire.cli.outputs import Outputs, output_parameters
from causalwire.cli.terminal import print_table, progress_display, say, say_notes

if TYPE_CHECKING:
    from causalwire.graph import Graph

_MOST_ROWS_SHOWN = 50
_PARAMETERS = [*output_parameters(), *input_parameters(), *analysis_parameters()]


@with_flags(_PARAMETERS)
def infer(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA",
            help="CSV, TSV, Excel, Parquet or .h5ad files. Several are several series.",
        ),
    ],
    **flags: Any,
) -> None:
    """Infer a causal graph from time series or independent samples."""
    _run("infer", [data], flags)


@with_flags(_PARAMETERS)
def compare(
    first: Annotated[
        str, typer.Argument(metavar="A", help="One condition: a file, or several between commas.")
    ],
    second: Annotated[str, typer.Argument(metavar="B", help="The other condition.")],
    **flags: Any,
) -> None:
    """Find the edges that are gained, lost or changed from one condition to another."""
    conditions = [[text] if Path(text).exists() else split(text) for text in (first, second)]
    _run("compare", [list(map(Path, files)) for files in conditions], flags)


def _run(function: str, conditions: Sequence[list[Path]], flags: Mapping[str, Any]) -> None:
    analysis = Analysis(flags)
    files = [path for paths in conditions for path in paths]
    outputs = Outputs(flags, [*files, *analysis.side_files, *input_side_files(flags)])
    datasets = []
    for paths in conditions:
        datasets.append(read_inputs(paths, flags))
        say(f"Read {datasets[-1]}.")
    keywords = analysis.keywords | outputs.further_options(analysis.options)
    with analysis.runner() as runner, progress_display() as progress:
        graph = getattr(runner, function)(*datasets, analysis.engine, progress=progress, **keywords)
    say_notes(graph.notes)
    graph = outputs.write(graph, analysis.options)
    if sys.stdout.isatty():
        _show(graph)
    else:
        _pipe(graph)


def _show(graph: Graph) -> None:
    """Print the columns that fit a terminal, without those that say the same in every row."""
    edges = graph.edges
    if edges.empty:
        print("No changes." if "change" in edges else "No edges.")
        return
    shown = ["source", "target", "kind", "lag", "sign", "weight", "score", "confidence", "selected"]
    if "change" in edges:
        shown[4:7] = ["change", "weight_a", "weight_b"]
    if (edges["kind"] == "directed").all():
        shown.remove("kind")
    if not edges["lag"].any():
        shown.remove("lag")
    if "contributors" in edges and (edges["contributors"] != "").any():
        shown.append("contributors")
    if edges["selected"].all():
        shown.remove("selected")
    rows = edges.head(max(_MOST_ROWS_SHOWN, graph.options.top or 0))
    print_table(rows.assign(sign=rows["sign"].map({1: "+", -1: "-", 0: ""}))[shown])
    if len(rows) < len(edges):
        say(f"Showing {len(rows)} of {len(edges):,} edges. A pipe or -o FILE gets them all.")


def _pipe(graph: Graph) -> None:
    from causalwire.export import TABLE_WRITERS

    TABLE_WRITERS[".tsv"](graph.edges, sys.stdout.buffer)
    # A broken pipe must surface here, where typer quiets it, and not as Python exits.
    sys.stdout.flush()

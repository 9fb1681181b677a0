"""`causalwire watch`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from causalwire.cli.analysis import Analysis, analysis_parameters
from causalwire.cli.flags import Encoding, with_flags
from causalwire.cli.outputs import Outputs, output_parameters
from causalwire.cli.terminal import printable, say, say_notes
from causalwire.errors import InvalidInput
from causalwire.spreadsheet import neutralise

if TYPE_CHECKING:
    from causalwire.watching import Update

_COLUMNS = ("start", "end", "change", "source", "target", "lag", "sign", "weight", "confidence")


@with_flags([*output_parameters(), *analysis_parameters()])
def watch(
    window: Annotated[int, typer.Option(metavar="N", help="The samples in a window.")],
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="CSV or TSV with a header, from a file, a pipe or standard input."
        ),
    ] = Path("-"),
    every: Annotated[
        int | None,
        typer.Option(metavar="N", help="The samples between graphs. Default: a tenth of a window."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The time column. Default: found by its name."),
    ] = None,
    levels: Annotated[
        list[str] | None,
        typer.Option(metavar="N", help="(dbn, fmodel) How many levels to cut numbers into."),
    ] = None,
    encoding: Encoding = "utf-8",
    **flags: Any,
) -> None:
    """Print the edges that appear and vanish as samples arrive. -o holds the latest graph."""
    from causalwire.readers.live import read_live

    flags |= {"levels": levels, "encoding": encoding}
    analysis = Analysis(flags)
    outputs = Outputs(flags, [data, *analysis.side_files])
    keywords = analysis.keywords | outputs.further_options(analysis.options)
    samples, codes_said, update = read_live(data, encoding), set[str](), None
    has_graph, lost_count = False, 0
    with analysis.runner() as runner:
        for update in runner.watch(
            samples, analysis.engine, window=window, every=every, time=time, **keywords
        ):
            if not update.start:
                _print_row(_COLUMNS)
            if update.graph is None:
                say(f"No graph for samples {update.start} to {update.end}: {update.error}")
                lost_count += not isinstance(update.error, InvalidInput)
                continue
            has_graph = True
            say_notes(note for note in update.graph.notes if note.code not in codes_said)
            codes_said |= {note.code for note in update.graph.notes}
            _print_changes(update)
            outputs.write(update.graph, analysis.options, quietly=True)
    if update is None:
        raise InvalidInput(
            f"The input ended before its first window of {window:,} samples. Lower --window.",
            "TOO_FEW_POINTS",
        )
    # A stretch of bad samples is the stream's own. Any other gap is work that was not done.
    if lost_count or not has_graph:
        sys.exit(1 if lost_count else 2)


def _print_changes(update: Update) -> None:
    for pair in update.vanished:
        _print_row([update.start, update.end, "vanished", *map(neutralise, pair), "", "", "", ""])
    if update.graph and update.appeared:
        appeared = set(update.appeared)
        for edge in update.graph.edges[list(_COLUMNS[3:])].itertuples(index=False):
            if edge[:2] in appeared:
                names = map(neutralise, edge[:2])
                _print_row([update.start, update.end, "appeared", *names, *edge[2:]])


def _print_row(cells: Any) -> None:
    print(*(printable(str(cell)) for cell in cells), sep="\t", file=sys.stdout, flush=True)

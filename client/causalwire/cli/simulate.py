"""`causalwire simulate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import causalwire as cw
from causalwire.cli.terminal import say
from causalwire.errors import InvalidInput
from causalwire.notes import counted

if TYPE_CHECKING:
    import pandas as pd


def simulate(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="One of: baccala-sameshima, schelter, fourteen-variable, nonlinear, "
            "random-coefficient, random-coefficient-nonlinear, sparse.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write .tsv or .csv. Default: standard output."
        ),
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the true edges, as .tsv or .csv.")
    ] = None,
    steps: Annotated[int, typer.Option(help="The time points in each series.")] = 200,
    series: Annotated[int, typer.Option(help="How many runs of the same system.")] = 1,
    variables: Annotated[
        int | None, typer.Option(help="(sparse) The number of variables. Default: 20.")
    ] = None,
    parents: Annotated[
        float | None, typer.Option(help="(sparse) The mean causes per variable. Default: 1.5.")
    ] = None,
    lags: Annotated[
        int | None, typer.Option(help="(sparse) The longest possible delay. Default: 1.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Settles the noise and any random network.")] = 0,
) -> None:
    """Simulate time series whose true graph is known."""
    from causalwire.export import TABLE_WRITERS, save_table
    from causalwire.export.files import check_destination

    destinations = [check_destination(path, TABLE_WRITERS) for path in (output, truth) if path]
    if len(set(destinations)) < len(destinations):
        raise InvalidInput(
            f"Cannot write {truth}: it is given for two outputs. Choose another name.",
            "INVALID_OUTPUT",
        )
    data, edges = cw.simulate(
        model,
        steps=steps,
        series=series,
        variables=variables,
        parents=parents,
        lags=lags,
        seed=seed,
    )
    if truth:
        save_table(edges, truth)
        say(f"Wrote {counted(len(edges), 'true edge')} to {truth}.")
    if output:
        save_table(_with_axes(data, steps), output)
        say(f"Wrote {data} to {output}.")
    else:
        TABLE_WRITERS[".tsv"](_with_axes(data, steps), sys.stdout.buffer)
        # A broken pipe must surface here, where typer quiets it, and not as Python exits.
        sys.stdout.flush()


def _with_axes(data: cw.Dataset, steps: int) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(data.values, columns=list(data.variables))
    frame.insert(0, "time", frame.index % steps)
    if len(data.series_labels) > 1:
        frame.insert(0, "series", data.series + 1)
    return frame

"""The command line. Commands import numpy, pandas and gRPC when they run, so help is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from causalwire.cli.batch import batch
from causalwire.cli.infer import compare, infer
from causalwire.cli.score import score
from causalwire.cli.serve import serve
from causalwire.cli.simulate import simulate
from causalwire.cli.terminal import say
from causalwire.cli.watch import watch
from causalwire.errors import Error, InvalidInput
from causalwire.version import __version__

_OBJECTS_BETWEEN_COLLECTIONS = 10_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (infer, compare, batch, watch, score, simulate, serve):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"causalwire {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Causal graphs with confidences from time series."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 2 on bad input and 1 on other failures. typer quiets Ctrl-C and broken pipes."""
    try:
        app(arguments, prog_name="causalwire")
    except (Error, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
    except MemoryError:
        say("Error: Out of memory. Use fewer variables, or a larger machine through --server.")
        sys.exit(1)


def program() -> None:
    """`main`, in a process of its own."""
    # Imports make many objects and no garbage. Searching them, as they come and once more at exit,
    # would take a quarter of a small run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    main()

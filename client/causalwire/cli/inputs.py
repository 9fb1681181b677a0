"""The flags that say how to read data files, for every command that reads them."""

import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import causalwire as cw

if TYPE_CHECKING:
    from causalwire.dataset import Dataset

# Each is the option of that name of `cw.read`, with its placeholder and its help.
_FLAGS = {
    "time": ("COLUMN", "The time column. Default: found by its name."),
    "series": ("COLUMN", "The column that tells series apart. Default: found by its name."),
    "levels": (
        "FILE|N",
        "A file that orders the levels of categories. (dbn, fmodel) A number is how many "
        "levels a discrete model cuts numbers into.",
    ),
    "encoding": ("NAME", "The text encoding of the files."),
}


def input_parameters() -> list[inspect.Parameter]:
    """Declare the flags to typer, for `with_flags`."""
    parameters = []
    for name, (metavar, help) in _FLAGS.items():
        kind: Any = list[str] if name == "levels" else str
        declaration = typer.Option(metavar=metavar, help=help, rich_help_panel="Reading")
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default="utf-8" if name == "encoding" else None,
                annotation=Annotated[kind | None, declaration],
            )
        )
    return parameters


def read_inputs(paths: Iterable[Path], flags: Mapping[str, Any]) -> "Dataset":
    return cw.read(paths, **{name: flags[name] for name in _FLAGS} | {"levels": _levels(flags)[1]})


def input_side_files(flags: Mapping[str, Any]) -> list[Path]:
    """The files besides the data that `read_inputs` opens."""
    return [Path(file) for file in [_levels(flags)[1]] if file]


def engine_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags as `choose_engine` takes them, in which `levels` is a number."""
    return {**flags, "levels": _levels(flags)[0]}


def _levels(flags: Mapping[str, Any]) -> tuple[int | None, Path | None]:
    """`levels` is an option of the reader and of some engines, so one flag serves both."""
    count = file = None
    for text in flags["levels"] or []:
        if text.removeprefix("-").isdecimal():
            count = int(text)
        else:
            file = Path(text)
    return count, file

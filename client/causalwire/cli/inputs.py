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
    "layout": (
        "NAME",
        "Where the variables are: columns, rows or long. Default: as the table shows beyond doubt.",
    ),
    "time": ("COLUMN", "The time column. Default: found by its name."),
    "series": (
        "COLUMNS",
        "The columns that tell series apart, between commas. Default: found by name.",
    ),
    "samples": ("FILE", "A sample sheet, which gives each sample's time and series."),
    "pattern": ("FORM", "How sample names hold the time, as in '{series}_t{time}_*'."),
    "names": ("COLUMN", "The column of the variables' names, in rows, long and .h5ad."),
    "values": ("COLUMN", "The column of values in a long table."),
    "sheet": ("NAME", "The tab of a workbook. Repeat it to read several as several series."),
    "layer": ("NAME", "The layer of an .h5ad file. Default: X."),
    "duplicates": ("HOW", "For variables of one name: mean, sum or keep. Default: refuse them."),
    "repeats": ("HOW", "For rows of one time and series: mean. Default: refuse them."),
    "dates": ("ORDER", "For dates such as 01/02/2024: day-first or month-first."),
    "decimal": ("MARK", "The decimal mark, '.' or ','. The other may then group thousands."),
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
        kind: Any = list[str] if name in ("levels", "sheet") else str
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


def read_inputs(paths: Iterable[Path], flags: Mapping[str, Any]) -> Dataset:
    options = {name: flags[name] for name in _FLAGS}
    options["levels"] = _levels(flags)[1]
    return cw.read(paths, **options)


def input_side_files(flags: Mapping[str, Any]) -> list[Path]:
    """The files besides the data that `read_inputs` opens."""
    return [Path(file) for file in (flags["samples"], _levels(flags)[1]) if file]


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

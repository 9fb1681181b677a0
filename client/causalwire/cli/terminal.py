"""What people see: messages and progress on standard error, and tables on a terminal."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from causalwire.notes import Note, Progress

if TYPE_CHECKING:
    import pandas as pd

_SECONDS_BETWEEN_LINES = 5.0


def printable(text: str) -> str:
    """Spell out control characters, which a name could use to drive the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def say_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        say(f"Note: {note}")


def print_table(frame: pd.DataFrame) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, dtype in frame.dtypes.items():
        table.add_column(
            str(name), justify="right" if dtype.kind in "iuf" else "left", overflow="fold"
        )
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(_format_cell(cell)) for cell in row))
    Console().print(table)


def _format_cell(cell: Any) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell))


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    """Show a bar on a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _occasional_lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    stage = TextColumn("{task.description}", markup=False)
    columns = (stage, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Bar(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def update(progress: Progress) -> None:
            bar.update(
                task,
                description=printable(progress.stage),
                completed=progress.done,
                total=progress.total,
            )
            # rich stops its clock when a total is reached, and other stages may follow.
            bar.tasks[0].finished_time = None

        yield update


def _occasional_lines() -> Callable[[Progress], None]:
    last_shown = time.monotonic()

    def show(progress: Progress) -> None:
        nonlocal last_shown
        if time.monotonic() - last_shown >= _SECONDS_BETWEEN_LINES:
            last_shown = time.monotonic()
            say(f"{progress.stage}: {progress.done:,} of {progress.total:,}")

    return show

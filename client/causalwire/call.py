"""One call of `infer` or `compare`, checked the same way embedded and on a server."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from causalwire import checks
from causalwire.dataset import Dataset
from causalwire.errors import InvalidInput
from causalwire.graph import Graph
from causalwire.notes import Note, Progress
from causalwire.options import Auto, CallOptions, Engine, Options, build


@dataclass(frozen=True)
class Job:
    """All that determines a graph. It is what crosses the wire."""

    dataset: Dataset
    engine: Engine
    options: Options


@dataclass(frozen=True)
class Call:
    """One job, or two to compare, with what stays on the caller's side."""

    jobs: tuple[Job, ...]
    timeout: float | None
    on_progress: Callable[[Progress], object]

    @classmethod
    def of(cls, tables: Sequence[object], engine: Engine | None, keywords: CallOptions) -> Self:
        """Check the arguments of an `infer`, which has one table, or of a `compare`."""
        given: dict[str, Any] = dict(keywords)
        timeout, progress = given.pop("timeout", None), given.pop("progress", None)
        if timeout is not None:
            timeout = checks.positive_number("timeout", timeout)
        if not callable(progress):
            progress = _print_progress if progress else _ignore_progress
        if engine is None:
            engine = Auto()
        if not isinstance(engine, Engine):
            raise InvalidInput(
                f"engine must be an engine such as cw.Auto() or cw.Granger(), not {engine!r}.",
                "INVALID_OPTION",
            )
        options = build(Options, given)
        datasets = [data if isinstance(data, Dataset) else Dataset(data) for data in tables]
        if engine == Auto() and all(dataset.from_array for dataset in datasets):
            engine = Auto(rows="steps")
        return cls(tuple(Job(each, engine, options) for each in datasets), timeout, progress)

    def finish(self, graph: Graph) -> Graph:
        """Add what only the caller knows: the data, and the notes on how they were read."""
        datasets = tuple(job.dataset for job in self.jobs)
        graph = with_reading_notes(graph, self.jobs)
        return replace(graph, datasets=datasets, requested=self.jobs[0].engine)


def with_reading_notes(graph: Graph, jobs: Sequence[Job]) -> Graph:
    prefixes = [""] if len(jobs) == 1 else ["First condition: ", "Second condition: "]
    notes = [
        Note(note.code, prefix + note)
        for prefix, job in zip(prefixes, jobs, strict=True)
        for note in job.dataset.notes
    ]
    return replace(graph, notes=[*notes, *graph.notes]) if notes else graph


def _print_progress(progress: Progress) -> None:
    print(f"{progress.stage}: {progress.done}/{progress.total}", file=sys.stderr)


def _ignore_progress(progress: Progress) -> None:
    pass

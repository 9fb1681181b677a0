"""The arguments of a call, checked the same way embedded and on a server."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from causalwire import checks
from causalwire.dataset import Dataset
from causalwire.errors import Error, InvalidInput
from causalwire.graph import Graph
from causalwire.notes import Note, Progress
from causalwire.options import Auto, Engine, Options, build


@dataclass(frozen=True)
class Job:
    """All that determines a graph. It is what crosses the wire."""

    dataset: Dataset
    engine: Engine
    options: Options


@dataclass(frozen=True)
class Plan:
    """What to do with data: a job's settings, and those that stay on the caller's side."""

    engine: Engine
    options: Options
    timeout: float | None
    on_progress: Callable[[Progress], object] | None
    scheduler: str | None

    @classmethod
    def of(cls, engine: Engine | None, keywords: Mapping[str, Any]) -> Self:
        given = dict(keywords)
        timeout, progress = given.pop("timeout", None), given.pop("progress", None)
        if timeout is not None:
            timeout = checks.positive_number("timeout", timeout)
        if (scheduler := given.pop("scheduler", None)) is not None:
            scheduler = checks.text("scheduler", scheduler)
        if not callable(progress):
            progress = _print_progress if progress else None
        if engine is None:
            engine = Auto()
        if not isinstance(engine, Engine):
            raise InvalidInput(
                f"engine must be an engine such as cw.Auto() or cw.Granger(), not {engine!r}.",
                "INVALID_OPTION",
            )
        return cls(engine, build(Options, given), timeout, progress, scheduler)

    @classmethod
    def for_server(cls, engine: Engine | None, keywords: Mapping[str, Any]) -> Self:
        if keywords.get("scheduler") is not None:
            raise InvalidInput(
                "A server chooses its own cluster. Leave scheduler out, and start the server with "
                "--scheduler.",
                "INVALID_OPTION",
            )
        return cls.of(engine, keywords)

    def call(self, *tables: object) -> Call:
        """Apply the plan to one table, or to two that are to be compared."""
        datasets = [data if isinstance(data, Dataset) else Dataset(data) for data in tables]
        engine = self.engine
        if engine == Auto() and all(dataset.from_array for dataset in datasets):
            engine = Auto(rows="steps")
        return Call(tuple(Job(dataset, engine, self.options) for dataset in datasets), self)

    def report(self, progress: Progress) -> object:
        return self.on_progress(progress) if self.on_progress else None


@dataclass(frozen=True)
class Call:
    jobs: tuple[Job, ...]
    plan: Plan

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


def is_cluster_fault(error: Error) -> bool:
    """Whether Dask failed the job, as against no server being there to take it."""
    return error.reason.startswith("CLUSTER_")


def _print_progress(progress: Progress) -> None:
    print(f"{progress.stage}: {progress.done}/{progress.total}", file=sys.stderr)

"""One call of `infer`, checked the same way whether it runs embedded or on a server."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from causalwire import checks
from causalwire.dataset import Dataset
from causalwire.errors import InvalidInput
from causalwire.graph import Graph
from causalwire.notes import Progress
from causalwire.options import Auto, CallOptions, Engine, Options, build


@dataclass(frozen=True)
class Job:
    """All that determines a graph. It is what crosses the wire."""

    dataset: Dataset
    engine: Engine
    options: Options


@dataclass(frozen=True)
class Call:
    """A job, with what stays on the caller's side."""

    job: Job
    timeout: float | None
    on_progress: Callable[[Progress], object]

    @classmethod
    def of(cls, data: object, engine: Engine | None, keywords: CallOptions) -> Self:
        """Check the arguments of an `infer`."""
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
        dataset = data if isinstance(data, Dataset) else Dataset(data)
        if dataset.from_array and engine == Auto():
            engine = Auto(rows="steps")
        return cls(Job(dataset, engine, options), timeout, progress)

    def finish(self, graph: Graph) -> Graph:
        """Put the notes on how the data were read, which only the caller knows, first."""
        dataset = self.job.dataset
        return replace(graph, notes=[*dataset.notes, *graph.notes], datasets=(dataset,))


def _print_progress(progress: Progress) -> None:
    print(f"{progress.stage}: {progress.done}/{progress.total}", file=sys.stderr)


def _ignore_progress(progress: Progress) -> None:
    pass

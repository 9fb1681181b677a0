"""One graph to compute, on its way through the queue and a worker."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from causalwire.errors import Error
from causalwire_server.service.cost import Cost
from causalwire_server.service.intake import Intake
from causalwire_server.service.protocol import Task


@dataclass(eq=False)
class Job:
    """The serialised requests, which a worker takes, and the responses that it leaves.

    Attributes:
        on_start: Called when a worker takes the requests.
        progress: The latest report that has not been passed on. A slow reader misses earlier ones.
        changed: Set when there is progress, and when the job is finished.
    """

    task: Task
    requests: deque[bytes]
    cost: Cost
    cell_count: int
    on_start: Callable[[], None] = lambda: None
    since: float = field(default_factory=time.monotonic)
    progress: bytes | None = None
    responses: deque[bytes] = field(default_factory=deque)
    error: Error | None = None
    answer_bytes: int = 0
    is_wanted: bool = True
    is_finished: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @classmethod
    def of(cls, rpc: str, request_id: str, intake: Intake) -> Self:
        cost = intake.finish()
        task = Task(rpc, request_id, len(intake.messages), intake.row_counts)
        return cls(task, intake.messages, cost, intake.cell_count, intake.release)

    def finish(self, error: Error | None) -> None:
        self.error, self.is_finished = error, True
        self.changed.set()

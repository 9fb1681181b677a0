"""How much a server takes on: its memory, its open calls and the requests that it holds."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from causalwire.errors import LimitExceeded, Unavailable
from causalwire.server_settings import ServerSettings
from causalwire_server.machine import available_bytes, available_cores
from causalwire_server.service import metrics

_IDLE_BYTES = 400 * 2**20
_SHARE_FOR_REQUESTS = 0.2
# A call may always hold so much, so that large uploads cannot shut out small ones.
_BYTES_ALWAYS_GRANTED = 2**18
_RETRY_SECONDS = 1.0


def busy(cause: str, retry_seconds: float = _RETRY_SECONDS) -> Unavailable:
    error = Unavailable(
        f"The server is full: {cause}. Try again in {retry_seconds:.2g} s, or add replicas.",
        "QUEUE_FULL",
    )
    error.retry_seconds = retry_seconds
    return error


def stopping() -> Unavailable:
    return Unavailable("The server is stopping. Call another replica.", "DRAINING")


class Admission:
    """The server's capacity, and what is in use of it outside the pool.

    Attributes:
        job_bytes: The memory for all running jobs and unsent answers together.
        draining: Set when the server takes no new work.
        idle: Set while no call is open.
    """

    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.cores = settings.cores or available_cores()
        total = settings.memory_mib * 2**20 if settings.memory_mib else available_bytes()
        spare = max(total - _IDLE_BYTES, total // 4)
        self._request_bytes = int(spare * _SHARE_FOR_REQUESTS)
        self.job_bytes = spare - self._request_bytes
        self.draining, self.idle = asyncio.Event(), asyncio.Event()
        self.idle.set()
        self._open_calls: Counter[str] = Counter()
        self._held_bytes = 0
        metrics.CORES.set(self.cores)
        metrics.OPEN_CALLS.set_function(lambda: sum(list(self._open_calls.values())))
        metrics.REQUEST_BYTES.set_function(lambda: self._held_bytes)

    @contextmanager
    def open_call(self, rpc: str) -> Iterator[None]:
        if self.draining.is_set():
            raise stopping()
        if self._open_calls[rpc] >= self.settings.max_open_calls:
            raise busy(f"it has {self._open_calls[rpc]:,} open calls of {rpc}")
        self._open_calls[rpc] += 1
        self.idle.clear()
        try:
            yield
        finally:
            self._open_calls[rpc] -= 1
            if not self._open_calls.total():
                self.idle.set()

    def hold(self, more: int, already: int) -> None:
        """Account for `more` bytes of requests in a call that holds some `already`."""
        if already + more > self._request_bytes:
            raise LimitExceeded(
                f"The request is larger than the {self._request_bytes / 2**20:,.0f} MiB that this "
                "server holds. Send less, or raise the server's --memory-mib.",
                "TOO_MUCH_MEMORY",
            )
        if already + more > _BYTES_ALWAYS_GRANTED and self._held_bytes + more > self._request_bytes:
            raise busy("other calls' tables fill its memory")
        self._held_bytes += more

    def release(self, byte_count: int) -> None:
        self._held_bytes -= byte_count

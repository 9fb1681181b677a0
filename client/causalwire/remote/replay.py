"""When to try a failed call again, and when to give up.

gRPC's own retries stop once a request outgrows a small buffer or any answer has arrived, so the
clients replay whole calls themselves. Servers keep no state, which makes that safe.
"""

import random
import time
from collections.abc import Callable
from typing import Any

import grpc

from causalwire.call import is_cluster_fault
from causalwire.errors import Cancelled, Error, Unavailable
from causalwire.remote.connection import Connection
from causalwire.wire.status import decode_error

DEFAULT_TIMEOUT_SECONDS = 24 * 3600.0
# gRPC takes a deadline that overflows its clock for one that has passed.
_LONGEST_TIMEOUT_SECONDS = 365 * 24 * 3600.0
# Without a timeout from the caller, a wrong address should not take a day to report.
_PATIENCE_SECONDS = 2.5
# A server that has answered before may be restarting, or its replacement compiling.
_PATIENCE_ONCE_REACHED_SECONDS = 300.0
# Replicas share their cluster, and have already waited for it before they report it.
_MOST_CLUSTER_FAULTS = 3
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1.0


class Replay:
    """The one deadline of a call, and the pauses between its attempts."""

    def __init__(
        self, connection: Connection, timeout: float | None, *, was_reached: bool = False
    ) -> None:
        self._connection = connection
        self._patience = _PATIENCE_ONCE_REACHED_SECONDS if was_reached else _PATIENCE_SECONDS
        self._waits_out_outages = timeout is not None
        seconds = min(timeout or DEFAULT_TIMEOUT_SECONDS, _LONGEST_TIMEOUT_SECONDS)
        self._deadline = time.monotonic() + seconds
        self._pause = _FIRST_PAUSE_SECONDS
        # An attempt's own time is no part of an outage: it may have computed for an hour.
        self._seconds_paused = 0.0
        self._cluster_faults = 0

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def keywords(self) -> dict[str, Any]:
        """For the next attempt's RPC."""
        return {"timeout": self.seconds_left, "metadata": self._connection.metadata()}

    def until_answered[Result](self, attempt: Callable[[], Result]) -> Result:
        while True:
            try:
                return attempt()
            except grpc.RpcError as failure:
                time.sleep(self.pause_after(failure))

    def heard_from_server(self) -> None:
        """Count any later failure as a new outage."""
        self._seconds_paused = 0.0

    def pause_after(self, failure: grpc.RpcError | Error) -> float:
        """The seconds to wait before the next attempt. Raises the error if there is to be none."""
        self._connection.require_open()
        address = self._connection.address
        error = failure if isinstance(failure, Error) else decode_error(failure, address)
        if isinstance(error, Cancelled):
            # Not by us: a stopping server drops the calls that it has not yet looked at.
            error = Unavailable(str(error))
        if not isinstance(error, Unavailable):
            raise error from None
        if error.reason == "QUEUE_FULL":
            self.heard_from_server()
        self._cluster_faults += is_cluster_fault(error)
        out_of_patience = (
            self._seconds_paused > self._patience or self._cluster_faults >= _MOST_CLUSTER_FAULTS
        )
        # Jitter keeps the callers of a lost or full replica from returning all at once.
        pause = max(self._pause / 2, error.retry_seconds) * random.uniform(1, 2)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        out_of_time = pause + _FIRST_PAUSE_SECONDS >= self.seconds_left
        if out_of_time or (out_of_patience and not self._waits_out_outages):
            raise error from None
        self._seconds_paused += pause
        return pause

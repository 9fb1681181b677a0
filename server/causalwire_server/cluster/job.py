"""One job's use of a cluster."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from causalwire_server.cluster.connection import connection_to
from causalwire_server.cluster.dispatch import Dispatch
from causalwire_server.cluster.packing import pack_work
from causalwire_server.cluster.parcels import Parcels
from causalwire_server.engines.context import SECONDS_BETWEEN_CHECKS, Backlog, Context

# A map moves only if what is left of it outlasts a few round trips and the sending of its arrays.
ROUND_TRIPS_SECONDS = 0.15
BYTES_PER_SECOND = 100e6


class ClusterJob:
    """Implements `context.Cluster`."""

    def __init__(self, scheduler: str) -> None:
        self._connection, self._sent = connection_to(scheduler), Parcels()
        self._has_sent = False

    def connect(self, context: Context) -> None:
        """Fail now if the scheduler is out of reach, rather than at the first long map."""
        connecting = self._connection.start(self._connection.client())
        while not wait([connecting], SECONDS_BETWEEN_CHECKS).done:
            context.check()
        connecting.result()

    def take_over(
        self, work: Callable[[Any], object], backlog: Backlog, seconds: float, context: Context
    ) -> Future[None] | None:
        if seconds < ROUND_TRIPS_SECONDS:
            return None
        try:
            parcels = pack_work(work, context)
        except RuntimeError as error:
            if "changed size during iteration" not in str(error):
                raise
            # A local thread has just filled a cached property. The map will be offered again.
            return None
        if seconds < ROUND_TRIPS_SECONDS + self._sent.unsent_bytes(parcels) / BYTES_PER_SECOND:
            return None
        self._has_sent = True
        dispatch = Dispatch(self._connection, self._sent, parcels, backlog)
        return self._connection.start(dispatch.run())

    def close(self) -> None:
        if self._has_sent:
            self._connection.start(self._sent.clear())

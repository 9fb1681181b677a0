"""This process's connection to a scheduler, made at first need and kept between jobs."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any

from distributed import Client

from causalwire.errors import Unavailable

CONNECT_SECONDS = 5.0


class Connection:
    """A Dask client on an event loop of its own, where any wait can be cancelled at once."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="dask-client", daemon=True).start()

    def start[Result](self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    async def client(self) -> Client:
        """A live client, which is a new one if the scheduler was lost."""
        async with self._connecting:
            if self._client is None or self._client.status != "running":
                await self._disconnect()
                try:
                    # Certificates come from Dask's own configuration.
                    self._client = Client(
                        self._address,
                        timeout=CONNECT_SECONDS,
                        asynchronous=True,
                        set_as_default=False,
                        name="causalwire",
                    )
                    await asyncio.wait_for(self._client, 2 * CONNECT_SECONDS)
                except Exception as error:
                    await self._disconnect()
                    raise self.unreachable(error.__cause__ or error) from None
            return self._client

    def unreachable(self, cause: BaseException) -> Unavailable:
        return Unavailable(
            f"Cannot reach the Dask scheduler at {self._address} ({type(cause).__name__}: {cause})."
            " Check that it runs, and its address and TLS settings.",
            "CLUSTER_UNREACHABLE",
        )

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            with suppress(Exception):
                await client.close(timeout=1)


def connection_to(address: str) -> Connection:
    # A forked process inherits its parent's connections, but not the threads that serve them.
    return _connection(address, os.getpid())


@cache
def _connection(address: str, process: int) -> Connection:
    return Connection(address)

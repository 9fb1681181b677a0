"""The data that one job has put on the cluster."""

import asyncio
import uuid
from collections import deque
from collections.abc import Iterable, Mapping

from distributed import Client, Future

from causalwire_server.cluster.packing import Octets

# Dask warns of tasks above 10 MB, which hold up its scheduler.
CHUNK_BYTES = 4 * 2**20
_MAPS_REMEMBERED = 8


def new_key(kind: str) -> str:
    """Random, where Dask's own would be derived from the data."""
    return f"causalwire-{kind}-{uuid.uuid4().hex}"


class Parcels:
    """Sends each parcel once, and keeps it while recent maps use it.

    A chunk is a task that returns its own bytes. The scheduler keeps tasks, so unlike scattered
    data it outlives any worker, and workers fetch it from each other.
    """

    def __init__(self) -> None:
        self._chunks: dict[bytes, list[Future[memoryview]]] = {}
        self._recent: deque[set[bytes]] = deque(maxlen=_MAPS_REMEMBERED)
        self._sending = asyncio.Lock()

    def unsent_bytes(self, parcels: Mapping[bytes, Octets]) -> int:
        return sum(len(octets) for digest, octets in parcels.items() if digest not in self._chunks)

    async def send(
        self, parcels: Mapping[bytes, Octets], client: Client
    ) -> dict[bytes, list[Future[memoryview]]]:
        async with self._sending:
            self._recent.append(set(parcels))
            # A scheduler that was lost has taken its chunks with it.
            lost = {digest for digest, chunks in self._chunks.items() if chunks[0].cancelled()}
            self._drop(lost | self._chunks.keys() - set().union(*self._recent))
            for digest, octets in parcels.items():
                if digest not in self._chunks:
                    await self._send_one(digest, octets, client)
            return {digest: self._chunks[digest] for digest in parcels}

    async def clear(self) -> None:
        async with self._sending:
            self._drop(list(self._chunks))

    async def _send_one(self, digest: bytes, octets: Octets, client: Client) -> None:
        chunks = self._chunks[digest] = []
        try:
            for start in range(0, len(octets), CHUNK_BYTES):
                if len(chunks) > 1:
                    # Two in flight keep the line busy, without a second copy piling up here.
                    await chunks[-2].exception()
                content = octets[start : start + CHUNK_BYTES].tobytes()
                chunks.append(client.submit(memoryview, content, key=new_key("data")))
        except BaseException:
            self._drop([digest])
            raise

    def _drop(self, digests: Iterable[bytes]) -> None:
        for digest in digests:
            for chunk in self._chunks.pop(digest):
                chunk.release()

"""What the front process and a worker say to each other over their private socket.

    worker:  Ready
    front:   Task, then its requests as bytes
    worker:  any number of Interim, then responses as bytes, then Finished

Requests and responses cross in their protobuf form, so the front process never decodes or encodes
a table. Each message is a pickle behind its length.
"""

import asyncio
import mmap
import pickle
import struct
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from causalwire.errors import Error

_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Ready:
    """The worker has warmed its engines."""


@dataclass(frozen=True)
class Task:
    """Announces the requests of one call."""

    rpc: str
    request_id: str
    message_count: int
    row_counts: list[int]


@dataclass(frozen=True)
class Interim:
    """A serialised response to pass on at once."""

    response: bytes


@dataclass(frozen=True)
class Finished:
    """The worker is free. After an error, its responses are void."""

    error: Error | None = None


class Controls:
    """Memory shared with one worker, by which the front process steers a running job.

    Attributes:
        stop: Set to 1 to stop the job.
        threads: The job's present share of the cores.
    """

    SIZE = 4

    def __init__(self, descriptor: int) -> None:
        memory = mmap.mmap(descriptor, self.SIZE)
        self.stop = np.frombuffer(memory, np.uint8, count=1)
        self.threads = np.frombuffer(memory, np.uint16, count=1, offset=2)


def framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(body)) + body


def read(stream: BinaryIO) -> Any:
    """Wait for the next message. Raises EOFError if the other end is gone."""
    if len(prefix := stream.read(_LENGTH.size)) == _LENGTH.size:
        (length,) = _LENGTH.unpack(prefix)
        if len(body := stream.read(length)) == length:
            return pickle.loads(body)
    raise EOFError


async def read_async(stream: asyncio.StreamReader) -> Any:
    """Await the next message. Raises EOFError if the other end is gone."""
    (length,) = _LENGTH.unpack(await stream.readexactly(_LENGTH.size))
    return pickle.loads(await stream.readexactly(length))

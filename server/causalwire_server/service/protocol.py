"""What the front process and a worker say to each other over their private socket.

    worker:  Ready
    front:   Task, then its requests as bytes
    worker:  any number of Interim, then responses as bytes, then Finished

Requests and responses cross in their protobuf form, so the front process never decodes or encodes
a table. Each message is a pickle behind its length.
"""

import mmap
import pickle
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from causalwire.errors import Error

_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Ready:
    """The worker can take a task."""

    process_id: int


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


class Frames:
    """Finds the messages in bytes that arrive in any pieces."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def add(self, data: bytes) -> Iterator[Any]:
        self._pending += data
        while len(self._pending) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._pending)[0]
            if len(self._pending) < end:
                return
            message = pickle.loads(memoryview(self._pending)[_LENGTH.size : end])
            del self._pending[:end]
            yield message

"""The order, shape and size of a job's messages, checked as they arrive.

These checks only count. Whatever reads the names or the values is left to a worker.
"""

from collections import deque
from typing import Self

from google.protobuf.message import DecodeError, Message

from causalwire.dataset import check_variables
from causalwire.errors import InvalidInput, LimitExceeded
from causalwire.notes import counted
from causalwire.v1 import inference_pb2 as pb
from causalwire_server.service.admission import Admission
from causalwire_server.service.cost import Cost, Demand

# An endless stream of such chunks would take hours to reach any other limit.
_SMALL_CHUNK_BYTES, _MOST_SMALL_CHUNKS, _MOST_EMPTY_CHUNKS = 1024, 100_000, 1000
# What Python needs to keep a message, beside its bytes.
_BYTES_PER_MESSAGE = 64


def parse[Parsed: Message](kind: type[Parsed], message: bytes) -> Parsed:
    try:
        return kind.FromString(message)
    except DecodeError:
        raise InvalidInput(
            f"A message is not a valid {kind.DESCRIPTOR.full_name}. Generate the caller's stubs "
            "from inference.proto, and send names as UTF-8.",
            "MALFORMED_MESSAGE",
        ) from None


class Intake:
    """Gathers one job's requests, still serialised, for a worker to decode.

    As a context manager, it gives back the memory that they hold.

    Attributes:
        engine: The name of the engine asked for; "none" until a header has come.
        row_counts: The rows so far of each table whose header has come.
    """

    def __init__(self, admission: Admission, table_count: int = 1) -> None:
        self.messages: deque[bytes] = deque()
        self.engine = "none"
        self.variable_count = 0
        self.row_counts: list[int] = []
        self.cell_count = 0
        self._admission = admission
        self._table_count = table_count
        self._demand: Demand | None = None
        self._rows_announced = 0
        self._held_bytes = 0
        self._chunk_count = self._small_chunk_count = self._empty_chunk_count = 0
        self._axes_given: dict[str, bool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def hold(self, byte_count: int) -> None:
        self._admission.hold(byte_count, self._held_bytes)
        self._held_bytes += byte_count

    def release(self) -> None:
        self._admission.release(self._held_bytes)
        self._held_bytes = 0

    def add(self, message: bytes, request: Message, chunk_field: str = "chunk") -> None:
        """Take the next message, which `request` is the parsed form of."""
        has_header, has_chunk = request.HasField("header"), request.HasField(chunk_field)
        if has_header:
            self.add_header(request.header)  # type: ignore[attr-defined]
        if rows := self.rows_in(getattr(request, chunk_field)) if has_chunk else 0:
            self.add_rows(rows)
        if has_header or rows:
            self.hold(len(message) + _BYTES_PER_MESSAGE)
            self.messages.append(message)
        elif not has_chunk:
            self._require_header()
            raise InvalidInput(
                "A message of the stream is neither a header nor a chunk. Set one of the two.",
                "MALFORMED_MESSAGE",
            )
        self._small_chunk_count += not has_header and len(message) < _SMALL_CHUNK_BYTES
        if self._small_chunk_count > _MOST_SMALL_CHUNKS:
            raise _too_many_chunks(f"{_MOST_SMALL_CHUNKS:,} chunks of under 1 KiB")

    def add_header(self, header: pb.Header) -> None:
        if len(self.row_counts) == self._table_count:
            raise InvalidInput(
                f"One header too many came after {counted(self._chunk_count, 'chunk')}. Send "
                f"{counted(self._table_count, 'header')}, and start a new call for other data.",
                "REPEATED_HEADER",
            )
        self._require_announced_rows()
        if self._demand is None:
            self.engine = header.engine.WhichOneof("kind") or "auto"
            self._demand = Demand(header)
        settings, count = self._admission.settings, len(header.variables)
        _check_limit("variables", count, settings.max_variables)
        _check_limit("lags", self._demand.lags, settings.max_lags)
        _check_limit("resamples", self._demand.repeats, settings.max_resamples)
        if count < 2:
            check_variables(list(header.variables))
        self.variable_count, self._rows_announced = count, header.row_count
        self.row_counts.append(0)
        self._axes_given.clear()
        self._check_size(max(0, header.row_count))

    def rows_in(self, chunk: pb.SampleChunk) -> int:
        """Check a chunk's shape, and return its number of rows."""
        self._require_header()
        self._chunk_count += 1
        rows, left_over = divmod(len(chunk.values), self.variable_count)
        if left_over:
            raise InvalidInput(
                f"Chunk {self._chunk_count} has {counted(len(chunk.values), 'value')}, which do "
                f"not fill rows of {self.variable_count:,} variables. Send whole rows, with NaN "
                "for a missing value.",
                "RAGGED_CHUNK",
            )
        self._check_axis("times", len(chunk.times), rows)
        self._check_axis("series", len(chunk.series), rows)
        self._empty_chunk_count = 0 if rows else self._empty_chunk_count + 1
        if self._empty_chunk_count > _MOST_EMPTY_CHUNKS:
            raise _too_many_chunks(f"{_MOST_EMPTY_CHUNKS:,} empty chunks in a row")
        return rows

    def add_rows(self, rows: int) -> None:
        self._check_size(rows)
        self.row_counts[-1] += rows
        self.cell_count += rows * self.variable_count
        if self.row_counts[-1] > self._rows_announced:
            self._require_announced_rows()

    def finish(self) -> Cost:
        """Check that nothing is missing, and return what the job will need."""
        demand = self._require_header()
        self._require_announced_rows()
        if len(self.row_counts) < self._table_count:
            raise InvalidInput(
                "The call holds one condition. After its chunks, send the header and the chunks "
                "of the second.",
                "MISSING_HEADER",
            )
        return demand.cost(sum(self.row_counts))

    def _require_header(self) -> Demand:
        if self._demand is None:
            raise InvalidInput(
                "The call does not start with a header. Send one that names the variables, and "
                "then the samples.",
                "MISSING_HEADER",
            )
        return self._demand

    def _require_announced_rows(self) -> None:
        if self._rows_announced and self._rows_announced != self.row_counts[-1]:
            raise InvalidInput(
                f"The header announces {counted(self._rows_announced, 'row')}, but "
                f"{self.row_counts[-1]:,} came. Correct row_count, or leave it out.",
                "WRONG_ROW_COUNT",
            )

    def _check_size(self, more_rows: int) -> None:
        cells = self.cell_count + more_rows * self.variable_count
        _check_limit("cells", cells, self._admission.settings.max_cells)
        needed = self._require_header().cost(sum(self.row_counts) + more_rows).bytes
        if needed > self._admission.job_bytes:
            raise LimitExceeded(
                f"The job would need about {needed / 2**30:,.2f} GiB of memory, and this server "
                f"has {self._admission.job_bytes / 2**30:,.2f} GiB for jobs. Narrow it with "
                "regulators, targets or top, or raise the server's --memory-mib.",
                "TOO_MUCH_MEMORY",
            )

    def _check_axis(self, name: str, count: int, rows: int) -> None:
        if count not in (0, rows):
            raise InvalidInput(
                f"Chunk {self._chunk_count} has {counted(rows, 'row')} but {count:,} in {name}. "
                "Give one entry for each row.",
                "RAGGED_CHUNK",
            )
        if rows and self._axes_given.setdefault(name, count > 0) != (count > 0):
            raise InvalidInput(
                f"Chunk {self._chunk_count} has {'' if count else 'no '}{name}, unlike those "
                f"before it. Give {name} in every chunk or in none.",
                "INCONSISTENT_CHUNKS",
            )


def _check_limit(things: str, count: int, most: int) -> None:
    if count > most:
        raise LimitExceeded(
            f"The job has {count:,} {things}, and this server takes {most:,}. Ask for fewer, or "
            f"raise the server's --max-{things}.",
            f"TOO_MANY_{things.upper()}",
        )


def _too_many_chunks(chunks: str) -> LimitExceeded:
    return LimitExceeded(
        f"The stream has over {chunks}. Send chunks of about 1 MiB.", "TOO_MANY_CHUNKS"
    )

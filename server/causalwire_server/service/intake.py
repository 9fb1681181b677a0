"""The order, shape and size of a call's messages, checked as they arrive.

These checks only count. Whatever reads the names or the values is left to a worker.
"""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from causalwire.dataset import check_variables
from causalwire.errors import InvalidInput, LimitExceeded
from causalwire.notes import counted
from causalwire.server_settings import ServerSettings
from causalwire.v1 import inference_pb2 as pb

_Message = TypeVar("_Message", bound=Message)


class Intake:
    """Gathers one call's requests, still serialised, for a worker to decode.

    Attributes:
        engine: The name of the engine asked for; "none" until a header has come.
        row_counts: The rows so far of each table whose header has come.
    """

    def __init__(self, settings: ServerSettings, table_count: int = 1) -> None:
        self.messages: list[bytes] = []
        self.engine = "none"
        self.variable_count = 0
        self.row_counts: list[int] = []
        self.cell_count = 0
        self._settings = settings
        self._table_count = table_count
        self._chunk_count = 0
        self._axes_given: dict[str, bool] = {}

    def add_part(self, message: bytes) -> None:
        """Take the next message of an Infer or a Compare call."""
        request = _parse(pb.InferRequest, message)
        if request.HasField("header"):
            self._check_header(request.header)
        elif not request.HasField("chunk"):
            raise InvalidInput(
                "A message of the stream is neither a header nor a chunk. Set one of the two.",
                "MALFORMED_MESSAGE",
            )
        elif not self._check_chunk(request.chunk):
            return
        self.messages.append(message)

    def add_whole(self, message: bytes) -> None:
        """Take the one message of an InferOnce call."""
        request = _parse(pb.InferOnceRequest, message)
        if request.HasField("header"):
            self._check_header(request.header)
        self._check_chunk(request.samples)
        self.messages.append(message)

    def finish(self) -> None:
        self._require_header()
        if len(self.row_counts) < self._table_count:
            raise InvalidInput(
                "The call holds one condition. After its chunks, send the header and the chunks "
                "of the second.",
                "MISSING_HEADER",
            )

    def _require_header(self) -> None:
        if not self.variable_count:
            raise InvalidInput(
                "The call does not start with a header. Send one that names the variables, and "
                "then the samples.",
                "MISSING_HEADER",
            )

    def _check_header(self, header: pb.Header) -> None:
        if len(self.row_counts) == self._table_count:
            raise InvalidInput(
                f"One header too many came after {counted(self._chunk_count, 'chunk')}. Send "
                f"{counted(self._table_count, 'header')}, and start a new call for other data.",
                "REPEATED_HEADER",
            )
        if not self.row_counts:
            self.engine = header.engine.WhichOneof("kind") or "auto"
        count, most = len(header.variables), self._settings.max_variables
        if count > most:
            raise LimitExceeded(
                f"The table has {count:,} variables, and this server takes {most:,}. Send fewer, "
                "or raise the server's --max-variables.",
                "TOO_MANY_VARIABLES",
            )
        if count < 2:
            check_variables(list(header.variables))
        self.variable_count = count
        self.row_counts.append(0)
        self._axes_given.clear()

    def _check_chunk(self, chunk: pb.SampleChunk) -> int:
        """Check and count a chunk, and return its number of rows."""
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
        self.row_counts[-1] += rows
        self.cell_count += len(chunk.values)
        if self.cell_count > self._settings.max_cells:
            raise LimitExceeded(
                f"The table has more than the {self._settings.max_cells:,} values that this "
                "server takes. Send fewer rows or variables, or raise the server's --max-cells.",
                "TOO_MANY_CELLS",
            )
        return rows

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


def _parse(kind: type[_Message], message: bytes) -> _Message:
    try:
        return kind.FromString(message)
    except DecodeError:
        raise InvalidInput(
            f"A message is not a valid {kind.DESCRIPTOR.full_name}. Generate the caller's stubs "
            "from inference.proto, and send names as UTF-8.",
            "MALFORMED_MESSAGE",
        ) from None

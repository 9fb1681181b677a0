"""Watch: a graph for each sliding window of a stream of samples."""

import time
from collections import deque

from causalwire.errors import Error, InvalidInput
from causalwire.v1 import inference_pb2 as pb
from causalwire.windows import EdgeHistory, Rows, SlidingWindow
from causalwire.wire.columns import joined
from causalwire.wire.requests import encode_rows, read_rows
from causalwire.wire.responses import decode_edges
from causalwire.wire.status import encode_failure
from causalwire_server.service.calls import Call
from causalwire_server.service.intake import Intake, parse
from causalwire_server.service.job import Job
from causalwire_server.service.pool import Pool
from causalwire_server.service.protocol import Task

# The rows that wait, the window, and its serialised copy.
_BYTES_PER_CELL = 3 * 8


async def watch(pool: Pool, call: Call) -> None:
    with Intake(call.admission) as call.intake:
        await call.unless_draining(_follow(pool, call, call.intake))


async def _follow(pool: Pool, call: Call, intake: Intake) -> None:
    """Rows are read only between windows, so a sender that outruns the server is slowed."""
    request = parse(pb.WatchRequest, await call.read() or b"")
    if not request.HasField("header"):
        intake.finish()
    windows = SlidingWindow(request.window_row_count, request.step_row_count)
    answerer = _Answerer(pool, call, intake, request.header, windows.size)
    while True:
        if intake.rows_in(request.chunk):
            for start, rows in windows.add(read_rows(request.chunk, intake.variable_count)):
                await answerer.answer(start, rows)
        if (message := await call.read_whenever()) is None:
            return
        request = parse(pb.WatchRequest, message)
        if request.HasField("header"):
            raise InvalidInput("Only the first message may hold a header.", "REPEATED_HEADER")


class _Answerer:
    """Has each window's graph computed, and sends it with its changes."""

    def __init__(
        self, pool: Pool, call: Call, intake: Intake, header: pb.Header, size: int
    ) -> None:
        header.row_count = size
        if header.engine.WhichOneof("kind") == "auto" or not header.engine.ByteSize():
            header.engine.auto.rows = header.engine.auto.rows or pb.Auto.ROWS_STEPS
        intake.add_header(header)
        intake.add_rows(size)
        intake.hold(intake.cell_count * _BYTES_PER_CELL + header.ByteSize())
        self._cost = intake.finish()
        pool.require_room(call.rpc, self._cost)
        self._pool, self._call, self._intake, self._size = pool, call, intake, size
        self._header = pb.InferRequest(header=header).SerializeToString()
        self._history = EdgeHistory(list(header.variables))

    async def answer(self, start_row: int, rows: Rows) -> None:
        start = time.perf_counter()
        window = pb.Window(start_row=start_row, end_row=start_row + self._size)
        responses = None
        try:
            async with self._pool.answered(self._job(rows)) as responses:
                self._call.record_job(self._intake, None, start)
                self._note_changes(responses, window)
                # Serialised messages merge when they are joined. The summary comes last.
                responses[-1] += pb.WatchResponse(window=window).SerializeToString()
                while responses:
                    await self._call.write(responses.popleft())
        except Error as error:
            if responses is not None:
                raise
            self._call.record_job(self._intake, error, start)
            failure = pb.WatchResponse(failure=encode_failure(error), window=window)
            await self._call.write(failure.SerializeToString())

    def _job(self, rows: Rows) -> Job:
        requests = deque([self._header, *(each.SerializeToString() for each in encode_rows(rows))])
        task = Task(self._call.rpc, self._call.request_id, len(requests), [self._size])
        return Job(task, requests, self._cost, self._intake.cell_count)

    def _note_changes(self, responses: deque[bytes], window: pb.Window) -> None:
        parts = map(pb.WatchResponse.FromString, responses)
        edges = joined(decode_edges(part.edges) for part in parts if part.HasField("edges"))
        appeared, vanished = self._history.changes(edges)
        window.appeared.extend(pb.Pair(**pair._asdict()) for pair in appeared)
        window.vanished.extend(pb.Pair(**pair._asdict()) for pair in vanished)

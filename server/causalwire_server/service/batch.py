"""InferBatch: many datasets on one stream, each answered under its own id."""

import asyncio
import math
import time

from causalwire.errors import DeadlineExceeded, Error, InvalidInput
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire.status import encode_failure
from causalwire_server.service.calls import Call
from causalwire_server.service.cost import Cost
from causalwire_server.service.intake import Intake, parse
from causalwire_server.service.job import Job
from causalwire_server.service.pool import Pool

_MOST_ID_BYTES = 1024


async def infer_batch(pool: Pool, call: Call) -> None:
    # Once admitted, a batch waits for its turns instead of being refused.
    pool.require_room(call.rpc, Cost(work=2**63, bytes=0))
    await _Batch(pool, call).run()


class _Batch:
    def __init__(self, pool: Pool, call: Call) -> None:
        self._pool, self._call = pool, call
        # Enough to keep every worker busy. The rest stay with the caller.
        self._room = asyncio.Semaphore(2 * call.admission.cores)
        self._writing = asyncio.Lock()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as answers:
                ending = None
                try:
                    await self._call.unless_draining(self._read_all(answers))
                except Error as error:
                    ending = error  # What has been read whole is still answered.
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        if ending:
            raise ending

    async def _read_all(self, answers: asyncio.TaskGroup) -> None:
        while await self._room.acquire():
            if (message := await self._call.read_whenever()) is None:
                return
            request = parse(pb.InferBatchRequest, message)
            if not 0 < len(request.id.encode()) <= _MOST_ID_BYTES:
                raise InvalidInput(
                    f"Each dataset's first message needs an id of 1 to {_MOST_ID_BYTES:,} bytes.",
                    "INVALID_ID",
                )
            timeout = request.timeout_seconds if request.HasField("timeout_seconds") else math.inf
            intake = Intake(self._call.admission)
            try:
                refusal, more = await self._read_dataset(intake, message, request)
            except BaseException:
                intake.release()
                raise
            answer = answers.create_task(self._answer(request.id, timeout, intake, refusal))
            answer.add_done_callback(lambda _, intake=intake: intake.release())  # type: ignore[misc]
            del message, request
            while more and (rest := await self._call.read()):  # Of a dataset that is refused.
                more = parse(pb.InferBatchRequest, rest).more

    async def _read_dataset(
        self, intake: Intake, message: bytes, request: pb.InferBatchRequest
    ) -> tuple[Error | None, bool]:
        """Read until the dataset ends or is refused. Give any refusal, and whether more follows."""
        while True:
            try:
                intake.add(message, request)
            except Error as error:
                return error.with_traceback(None), request.more
            if not request.more:
                return None, False
            if (following := await self._call.read()) is None:
                text = "The stream ends in a dataset whose last message sets more."
                return InvalidInput(text, "CUT_SHORT"), False
            message, request = following, parse(pb.InferBatchRequest, following)

    async def _answer(self, id: str, timeout: float, intake: Intake, error: Error | None) -> None:
        start = time.perf_counter()
        # Serialised messages merge when they are joined.
        label = pb.InferBatchResponse(id=id).SerializeToString()
        if not timeout > 0:
            error = InvalidInput("timeout_seconds must be above 0.", "INVALID_OPTION")
        error = error or await self._compute(timeout, intake, label)
        self._call.record_job(intake, error, start)
        if error:
            failure = pb.InferBatchResponse(failure=encode_failure(error))
            await self._write(failure.SerializeToString() + label)
        self._room.release()

    async def _compute(self, timeout: float, intake: Intake, label: bytes) -> Error | None:
        """Send the graph, or return why there is none. A failure to send ends the call."""
        responses, deadline = None, asyncio.timeout(None)

        def on_start() -> None:
            intake.release()
            # Until now it has waited behind its own batch, which was read ahead for our sake.
            if timeout < math.inf:
                deadline.reschedule(asyncio.get_running_loop().time() + timeout)

        try:
            job = Job.of(self._call.rpc, self._call.request_id, intake)
            job.on_start = on_start
            async with deadline, self._pool.answered(job) as responses:
                deadline.reschedule(None)
                while responses:
                    await self._write(responses.popleft() + label)
        except Error as error:
            if responses is not None:
                raise
            return error
        except TimeoutError:
            return DeadlineExceeded(f"No graph within the dataset's timeout of {timeout:g} s.")
        return None

    async def _write(self, message: bytes) -> None:
        async with self._writing:
            await self._call.write(message)

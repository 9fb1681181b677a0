"""The clients against a scripted server that fails on cue."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import causalwire as cw
from causalwire.remote import replay
from causalwire.v1 import inference_pb2 as pb
from causalwire.v1 import inference_pb2_grpc as pb_grpc
from causalwire.wire import responses, status
from tests.service.harness import chain

PROGRESS = responses.encode_progress(cw.Progress("Working", 1, 2))
HANG = object()
NO_CLUSTER = cw.Unavailable("No scheduler.", "CLUSTER_UNREACHABLE")
FULL = cw.Unavailable("Full.", "QUEUE_FULL")


class Scripted(pb_grpc.InferenceServiceServicer):
    """Plays one list of responses, pauses and failures for each attempt of Infer.

    For each dataset of a batch, and each window, it plays a list of responses or one error.
    """

    def __init__(self):
        self.attempts, self.received, self.seconds_left = [], [], []
        self.hung_up = threading.Event()

    def Infer(self, requests, context):  # noqa: N802
        self.received.append(list(requests))
        self.seconds_left.append(context.time_remaining())
        for step in self.attempts.pop(0):
            if isinstance(step, grpc.StatusCode):
                context.abort(step, "Scripted.")
            elif isinstance(step, cw.Error):
                context.abort_with_status(status.encode_error(step, ""))
            elif isinstance(step, float):
                time.sleep(step)
            elif step is not HANG:
                yield step
            elif context.add_callback(self.hung_up.set):
                yield PROGRESS
                self.hung_up.wait(60)

    def Describe(self, request, context):  # noqa: N802
        return pb.DescribeResponse(core_count=1)

    def InferBatch(self, requests, context):  # noqa: N802
        for request in requests:
            yield from self._play(pb.InferBatchResponse, id=request.id)

    def Watch(self, requests, context):  # noqa: N802
        for request in requests:
            if request.HasField("chunk"):
                yield from self._play(pb.WatchResponse)

    def _play(self, kind, **fields):
        if isinstance(attempt := self.attempts.pop(0), cw.Error):
            return [kind(failure=status.encode_failure(attempt), **fields)]
        label = kind(**fields).SerializeToString()
        return [kind.FromString(part.SerializeToString() + label) for part in attempt]


@pytest.fixture
def script():
    servicer, server = Scripted(), grpc.server(ThreadPoolExecutor(2))
    pb_grpc.add_InferenceServiceServicer_to_server(servicer, server)
    servicer.stop = server.stop
    servicer.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield servicer
    server.stop(None).wait()


@pytest.fixture(scope="module")
def answer():
    return list(responses.encode_stream(cw.infer(chain(), all_pairs=True)))


def test_whole_call_is_replayed_under_one_deadline(script, answer, infer_at):
    lost = grpc.StatusCode.UNAVAILABLE
    script.attempts = [[lost], [answer[0], lost], [PROGRESS, pb.InferResponse(), *answer]]
    reports = []
    graph = infer_at(script.address, chain(50_000), progress=reports.append, timeout=60)
    assert graph.edge_count == 12
    assert reports == [cw.Progress("Working", 1, 2)]
    assert script.received == [script.received[0]] * 3
    assert script.seconds_left[-1] < 61


def test_time_spent_computing_is_no_part_of_an_outage(script, answer, infer_at, monkeypatch):
    monkeypatch.setattr(replay, "_PATIENCE_SECONDS", 0.2)
    lost = grpc.StatusCode.UNAVAILABLE
    script.attempts = [[lost], [0.25, lost], answer]
    assert infer_at(script.address, chain(50_000)).edge_count


def test_a_cluster_that_stays_down_is_reported_despite_progress(script, infer_at):
    script.attempts = [[PROGRESS, NO_CLUSTER]] * 5
    with pytest.raises(cw.Unavailable, match="No scheduler"):
        infer_at(script.address, chain(50_000))
    assert len(script.received) == 3


def test_a_batch_waits_out_a_full_server_but_not_a_lost_cluster(script, answer):
    with cw.Client(script.address) as client:
        script.attempts = [FULL, FULL, NO_CLUSTER, answer]
        assert [each.error for each in client.infer_many([chain()])] == [None]
        script.attempts = [NO_CLUSTER] * 3
        (outcome,) = client.infer_many([chain()])
    assert outcome.error.reason == NO_CLUSTER.reason


def test_a_watch_outlasts_the_faults_of_single_windows(script, answer):
    faults = [
        cw.DeadlineExceeded(""),
        cw.InternalError("", "WORKER_DIED"),
        cw.LimitExceeded("", "OUT_OF_MEMORY"),
        NO_CLUSTER,
    ]
    script.attempts = [*faults, answer]
    with cw.Client(script.address) as client:
        *failed, last = client.watch(chain(500), window=100, every=100)
    assert [each.error.reason for each in failed] == [each.reason for each in faults]
    assert last.appeared == [("x0", "x1")]


def test_an_outage_beyond_the_timeout_costs_a_watch_only_its_windows(script, answer):
    script.attempts = [answer]
    with cw.Client(script.address) as client:
        updates = client.watch(chain(), window=100, every=100, timeout=1)
        assert next(updates).graph
        script.stop(None).wait()
        assert isinstance(next(updates).error, cw.DeadlineExceeded)


def test_a_closed_client_says_so(script):
    with cw.Client(script.address) as client:
        outcomes = client.infer_many([chain()])
    for call in (client.describe, lambda: client.infer(chain()), lambda: next(outcomes)):
        with pytest.raises(cw.Cancelled, match="closed"):
            call()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (grpc.StatusCode.INVALID_ARGUMENT, cw.InvalidInput),
        (grpc.StatusCode.RESOURCE_EXHAUSTED, cw.LimitExceeded),
        (grpc.StatusCode.INTERNAL, cw.InternalError),
        (grpc.StatusCode.UNIMPLEMENTED, cw.Error),
    ],
)
def test_other_failures_are_not_replayed(script, infer_at, code, error):
    script.attempts = [[code]]
    with pytest.raises(error):
        infer_at(script.address, chain(), progress=True)
    (seconds_left,) = script.seconds_left
    assert seconds_left < 2 * replay.DEFAULT_TIMEOUT_SECONDS


@pytest.mark.parametrize("parts", [[], [0], [1], [0, 0, 1]])
def test_incomplete_answers_are_errors(script, answer, infer_at, parts):
    script.attempts = [[answer[part] for part in parts]]
    with pytest.raises(cw.InternalError) as caught:
        infer_at(script.address, chain(), progress=True)
    assert caught.value.reason == "INCOMPLETE_RESPONSE"


def test_failing_callback_cancels_the_call(script):
    script.attempts = [[HANG]]
    with cw.Client(script.address) as client:
        with pytest.raises(ZeroDivisionError):
            client.infer(chain(), progress=lambda report: 1 / 0)
        assert script.hung_up.wait(60)


def test_cancelled_task_cancels_the_call(script):
    async def cancel_once_running():
        async with cw.aio.Client(script.address) as client:
            reports = asyncio.Queue()
            task = asyncio.create_task(client.infer(chain(), progress=reports.put))
            await reports.get()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert await asyncio.to_thread(script.hung_up.wait, 60)

    script.attempts = [[HANG]]
    asyncio.run(cancel_once_running())


def test_unreachable_server_is_named(infer_at, monkeypatch):
    monkeypatch.setattr(replay, "_PATIENCE_SECONDS", 0.1)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(cw.Unavailable, match=f"server at {address}"):
            infer_at(address, chain())

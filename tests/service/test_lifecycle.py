"""Limits, faults and shutdown. A suspended worker stands for a job that takes long."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest

import causalwire as cw
from causalwire.v1 import inference_pb2 as pb
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub
from causalwire.wire.status import decode_error
from tests.service.harness import FREE_PORTS, SERVE, chain, eventually, running_server

LIMITS = ["--cores", "1", "--max-queued", "1", "--max-cells", "2000", "--max-variables", "10"]


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("small"), *LIMITS) as server:
        yield server


@pytest.fixture
def client(small_server):
    with cw.Client(small_server.address) as client:
        client.infer(chain())  # Waits for the worker, which an earlier test may have ended.
        yield client


def suspend_worker(server):
    (worker,) = server.workers()
    worker.suspend()
    return worker


@pytest.mark.parametrize(
    ("shape", "reason"),
    [((50, 11), "TOO_MANY_VARIABLES"), ((501, 4), "TOO_MANY_CELLS")],
)
def test_limits(small_server, infer_at, shape, reason):
    with pytest.raises(cw.LimitExceeded, match="--max-") as caught:
        infer_at(small_server.address, chain(*shape))
    assert caught.value.reason == reason


def test_refusal_during_an_upload_keeps_its_reason(small_server, infer_at):
    dataset = cw.Dataset(chain(200_000, 10))
    for _ in range(10):  # The refusal races with the next write.
        with pytest.raises(cw.LimitExceeded, match="--max-cells"):
            infer_at(small_server.address, dataset)


def test_busy_server_stays_healthy_and_bounds_its_queue(small_server, client):
    worker = suspend_worker(small_server)
    with ThreadPoolExecutor() as threads, grpc.insecure_channel(small_server.address) as channel:
        try:
            calls = [threads.submit(client.infer, chain()) for _ in range(2)]
            eventually(lambda: small_server.metric("queued_jobs") == 1)
            assert small_server.is_serving()
            with pytest.raises(grpc.RpcError) as caught:
                InferenceServiceStub(channel).InferOnce(pb.InferOnceRequest())
            assert decode_error(caught.value, "").reason == "QUEUE_FULL"
            calls.append(threads.submit(client.infer, chain()))
        finally:
            worker.resume()
        assert all(call.result().edge_count for call in calls)


def test_worker_that_overruns_a_deadline_is_replaced(small_server, client):
    worker = suspend_worker(small_server)
    with pytest.raises(cw.DeadlineExceeded):
        client.infer(chain(), timeout=0.5)
    assert client.infer(chain()).edge_count
    assert not worker.is_running()


def test_dead_worker_fails_only_its_own_call(small_server, client):
    worker = suspend_worker(small_server)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(client.infer, chain())
        eventually(lambda: small_server.metric("running_jobs") == 1)
        queued = threads.submit(client.infer, chain())
        worker.kill()
        assert running.exception().reason == "WORKER_DIED"
        assert queued.result().edge_count
    (logged,) = (call for call in small_server.events("call") if call["reason"] == "WORKER_DIED")
    assert logged["request_id"] in str(running.exception())


@pytest.mark.parametrize("flag", ["--port", "--metrics-port"])
def test_port_in_use_is_a_clear_error(small_server, flag):
    taken = small_server.port if flag == "--port" else small_server.metrics_port
    command = [*SERVE, *FREE_PORTS, flag, str(taken)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.returncode
    assert flag in run.stderr
    assert "Traceback" not in run.stderr


def test_sigterm_lets_running_calls_finish(tmp_path):
    with (
        running_server(tmp_path, "--cores", "1") as server,
        cw.Client(server.address) as client,
        ThreadPoolExecutor() as threads,
    ):
        worker = suspend_worker(server)
        call = threads.submit(client.infer, chain())
        eventually(lambda: server.metric("running_jobs") == 1)
        server.process.terminate()
        eventually(lambda: server.events("draining"))
        worker.resume()
        assert call.result().edge_count
        assert server.process.wait(120) == 0
        assert not worker.is_running()


def test_workers_do_not_outlive_a_killed_server(tmp_path):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with running_server(tmp_path, "--cores", "1") as server:
        (worker,) = server.workers()
        server.process.kill()
        eventually(lambda: has_ended(worker))

"""Faults and shutdown."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import causalwire as cw
from tests.service.harness import FREE_PORTS, SERVE, chain, eventually, long_job, running_server


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_deadline_stops_the_work(small_server, small_client):
    with pytest.raises(cw.DeadlineExceeded):
        small_client.infer(**long_job(), timeout=0.5)
    eventually(lambda: small_server.metric("running_jobs") == 0, seconds=20)


def test_worker_that_overruns_a_deadline_is_replaced(small_server, small_client):
    with small_server.paused() as workers:
        with pytest.raises(cw.DeadlineExceeded):
            small_client.infer(chain(), timeout=0.3)
        eventually(lambda: any(map(has_ended, workers)))
    eventually(lambda: len(set(small_server.workers()) - set(workers)) == 1)
    assert small_client.infer(chain()).edge_count


def test_dead_worker_fails_only_its_own_call(small_server, small_client):
    restarts = small_server.metric("worker_restarts_total")
    with ThreadPoolExecutor() as threads:
        with small_server.paused() as workers:
            calls = [threads.submit(small_client.infer, chain()) for _ in range(3)]
            eventually(lambda: small_server.metric("queued_jobs") == 1)
            workers[0].kill()
            eventually(lambda: small_server.metric("worker_restarts_total") == restarts + 1)
        (error,) = filter(None, (call.exception() for call in calls))
    assert error.reason == "WORKER_DIED"
    assert small_server.events("job_lost")[-1]["request_id"] in str(error)
    assert eventually(lambda: small_server.events("worker_exited"))[-1]["exit_code"] == -9


@pytest.mark.parametrize("spare_first", [True, False])
def test_no_job_goes_to_a_worker_that_died_with_another(small_server, small_client, spare_first):
    front = psutil.Process(small_server.process.pid)
    large = chain(200, 150), cw.Granger(lags=1, method="pairwise")
    read_before = {worker: worker.io_counters().read_chars for worker in small_server.workers()}
    small_client.infer(*large)  # The worker that ran last takes the next job.
    by_reading = sorted(read_before, key=lambda w: w.io_counters().read_chars - read_before[w])
    with ThreadPoolExecutor() as threads, small_server.paused():
        calls = [threads.submit(small_client.infer, *large, timeout=20) for _ in range(2)]
        eventually(lambda: small_server.metric("queued_jobs") == 1)
        # The front process is to learn of both deaths at once.
        front.suspend()
        try:
            for worker in by_reading[:: 1 if spare_first else -1]:
                worker.kill()
                eventually(lambda worker=worker: not worker.is_running())
        finally:
            front.resume()
    errors = filter(None, (call.exception() for call in calls))
    assert [error.reason for error in errors] == ["WORKER_DIED"]


def test_a_job_that_outgrows_the_memory_fails_alone(small_server, small_client):
    # Nothing in the header shows that Auto will take MIIC, which needs far more for each pair.
    with pytest.raises(cw.LimitExceeded) as caught:
        small_client.infer(chain(80, 2500), cw.Auto(rows="samples"))
    assert caught.value.reason == "OUT_OF_MEMORY"
    assert small_client.infer(chain()).edge_count


@pytest.mark.parametrize("flag", ["--port", "--metrics-port", "--health-port"])
def test_port_in_use_is_a_clear_error(small_server, flag):
    taken = small_server.metrics_port if flag == "--metrics-port" else small_server.port
    command = [*SERVE, *FREE_PORTS, flag, str(taken)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.returncode
    assert flag in run.stderr
    assert "Traceback" not in run.stderr


def test_sigterm_lets_running_calls_finish(tmp_path):
    with (
        running_server(tmp_path, "--cores", "1", "--health-port", "0") as server,
        cw.Client(server.address) as client,
        ThreadPoolExecutor() as threads,
    ):
        with server.paused() as workers:
            call = threads.submit(client.infer, chain())
            eventually(lambda: server.metric("running_jobs") == 1)
            assert server.is_serving()
            server.process.terminate()
            eventually(lambda: server.events("draining"))
            assert not server.is_serving()
            with pytest.raises(cw.Unavailable):
                client.infer(chain(), timeout=1.5)
        assert call.result().edge_count
        assert server.process.wait(120) == 0
        assert all(map(has_ended, workers))


def test_workers_outlive_their_nursery_but_not_their_server(tmp_path):
    with running_server(tmp_path, "--cores", "1") as server, cw.Client(server.address) as client:
        first, second = server.workers()
        first.parent().kill()
        first.kill()
        eventually(lambda: server.metric("worker_restarts_total"))
        assert client.infer(chain()).edge_count
        front = psutil.Process(server.process.pid)
        eventually(lambda: len(front.children(recursive=True)) == 2)
        others = [second, *front.children(recursive=True)]
        server.process.kill()
        eventually(lambda: all(map(has_ended, others)))

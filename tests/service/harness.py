"""Real servers in subprocesses, and data to send them."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import grpc
import numpy as np
import pandas as pd
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

import causalwire as cw
from causalwire.wire.status import decode_error

SERVE = [sys.executable, "-m", "causalwire", "serve", "--host", "127.0.0.1"]
FREE_PORTS = ["--port", "0", "--metrics-port", "0"]


def eventually(condition, seconds=120):
    """Wait for a true value and return it. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)
    return value


def chain(steps=200, variables=4):
    """Noise in which x0 drives x1."""
    values = np.random.default_rng(0).normal(size=(steps, variables))
    values[1:, 1] += 0.8 * values[:-1, 0]
    return values


def long_job():
    """Arguments of `infer` that are quick to send, and keep a core busy for minutes."""
    return {"data": chain(400, 30), "engine": cw.DBN(), "resamples": 10_000}


def assert_same_graph(remote, embedded):
    pd.testing.assert_frame_equal(remote.edges, embedded.edges, check_exact=True)
    assert list(remote.tables) == list(embedded.tables)
    for name in remote.tables:
        pd.testing.assert_frame_equal(remote.table(name), embedded.table(name), check_exact=True)
    assert [(n.code, n) for n in remote.notes] == [(n.code, n) for n in embedded.notes]
    for name in ("variables", "engine", "options", "version"):
        assert getattr(remote, name) == getattr(embedded, name)


def reason_of(call):
    """Why a bare RPC, which `call` makes and reads to its end, fails."""
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return decode_error(caught.value, "").reason


class Server:
    def __init__(self, process: subprocess.Popen, log: Path) -> None:
        self.process = process
        self.log = log
        eventually(lambda: self.events("ready") or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        (ready,) = self.events("ready")
        self.port, self.metrics_port = ready["port"], ready["metrics_port"]
        self.health_port = ready.get("health_port")
        self.address = f"127.0.0.1:{self.port}"

    def events(self, name):
        whole_lines = self.log.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [entry for entry in entries if entry["event"] == name]

    def metrics_page(self):
        connection = HTTPConnection("127.0.0.1", self.metrics_port)
        try:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()
        finally:
            connection.close()

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.metrics_page())
            for sample in family.samples
            if sample.name == f"causalwire_{name}" and labels.items() <= sample.labels.items()
        )

    def is_serving(self, service=""):
        with grpc.insecure_channel(f"127.0.0.1:{self.health_port or self.port}") as channel:
            request = health_pb2.HealthCheckRequest(service=service)
            response = health_pb2_grpc.HealthStub(channel).Check(request, timeout=60)
        return response.status == health_pb2.HealthCheckResponse.SERVING

    def workers(self):
        (nursery,) = psutil.Process(self.process.pid).children()
        return nursery.children()

    @contextmanager
    def paused(self):
        """Suspend every worker, so that any job stands for one that takes long."""
        workers = self.workers()
        for worker in workers:
            worker.suspend()
        try:
            yield workers
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.resume()


@contextmanager
def running_servers(directory: Path, count: int, *flags: str) -> Iterator[list[Server]]:
    with ExitStack() as cleanup:
        started = []
        for index in range(count):
            log = directory / f"server-{index}.log"
            with log.open("w") as stderr:
                process = subprocess.Popen([*SERVE, *FREE_PORTS, *flags], stderr=stderr)
            cleanup.enter_context(process)
            cleanup.callback(process.terminate)
            started.append((process, log))
        yield [Server(*each) for each in started]


@contextmanager
def running_server(directory: Path, *flags: str) -> Iterator[Server]:
    with running_servers(directory, 1, *flags) as (server,):
        yield server

"""Real servers in subprocesses, and data to send them."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import grpc
import numpy as np
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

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


class Server:
    def __init__(self, process: subprocess.Popen, log: Path) -> None:
        self.process = process
        self.log = log
        eventually(lambda: self.events("ready") or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        (ready,) = self.events("ready")
        self.port, self.metrics_port = ready["port"], ready["metrics_port"]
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
        with grpc.insecure_channel(self.address) as channel:
            request = health_pb2.HealthCheckRequest(service=service)
            response = health_pb2_grpc.HealthStub(channel).Check(request, timeout=60)
        return response.status == health_pb2.HealthCheckResponse.SERVING

    def workers(self):
        return psutil.Process(self.process.pid).children()


@contextmanager
def running_server(directory: Path, *flags: str) -> Iterator[Server]:
    log = directory / "server.log"
    with (
        log.open("w") as stderr,
        subprocess.Popen([*SERVE, *FREE_PORTS, *flags], stderr=stderr) as process,
    ):
        try:
            yield Server(process, log)
        finally:
            process.terminate()

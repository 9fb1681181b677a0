"""Prometheus metrics, recorded in the front process alone. Labels come from fixed sets."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram, start_http_server

from causalwire.errors import Error

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600)

CALLS = Counter("causalwire_calls", "Finished calls.", ["rpc", "engine", "code"])
CALL_SECONDS = Histogram(
    "causalwire_call_seconds", "The time from a call's start to its end.", ["rpc"], buckets=_SECONDS
)
JOBS = Counter(
    "causalwire_jobs", "Finished datasets of batches, and windows.", ["rpc", "engine", "code"]
)
CELLS = Counter("causalwire_cells", "Values, rows times variables, in the tables answered.")
QUEUED_JOBS = Gauge("causalwire_queued_jobs", "Jobs waiting for a worker.")
QUEUE_SECONDS = Histogram(
    "causalwire_queue_seconds", "The time that jobs waited for a worker.", buckets=_SECONDS
)
RUNNING_JOBS = Gauge("causalwire_running_jobs", "Jobs on a worker.")
OPEN_CALLS = Gauge("causalwire_open_calls", "Calls in progress.")
CORES = Gauge("causalwire_cores", "The cores that the server computes on.")
REQUEST_BYTES = Gauge("causalwire_request_bytes", "Memory held by tables that are not yet running.")
JOB_BYTES = Gauge("causalwire_job_bytes", "Memory reserved for running jobs and unsent answers.")
WORKER_RESTARTS = Counter("causalwire_worker_restarts", "Workers that died or were killed.")


@contextmanager
def exposed(host: str, port: int) -> Iterator[int]:
    """Serve the metrics over HTTP, and yield the port."""
    try:
        server, _ = start_http_server(port, host)
    except OSError as error:
        raise Error(
            f"Cannot serve metrics on {host}, port {port}: {error.strerror}. Choose another port "
            "with --metrics-port, or 0 for any free one.",
            "CANNOT_LISTEN",
        ) from None
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()

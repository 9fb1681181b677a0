"""What the benchmarks share: a warm server, clocks, memory and tables."""

import os
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

import causalwire as cw
from tests.service.harness import running_server


def reference_data(*parts):
    return Path(os.environ["CAUSALWIRE_REFERENCE_DATA"], *parts)


@contextmanager
def warm_server():
    """Yields (client, server) for a real server with default settings."""
    with (
        tempfile.TemporaryDirectory() as directory,
        running_server(Path(directory), "--log-level", "info") as server,
        cw.Client(server.address) as client,
    ):
        yield client, server


def seconds(work, budget=2.0):
    """The median time of `work`, over as many runs as fit in `budget` seconds."""
    times, began = [], time.perf_counter()
    while not times or time.perf_counter() - began < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes(work, server):
    """The peak resident memory of the server and all its workers while `work` runs."""
    processes = [psutil.Process(server.process.pid), *server.workers()]
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, sum(process.memory_info().rss for process in processes))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return peak / 1e6


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def table(*header):
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

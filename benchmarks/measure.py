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


def peak_growth(work, processes):
    """The most that the processes' resident memory rises while `work` runs, in bytes."""

    def resident():
        return sum(process.memory_info().rss for process in processes)

    before = peak = resident()
    done = threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, resident())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(peak, resident()) - before


def processes_of(server):
    front = psutil.Process(server.process.pid)
    return [front, *front.children(recursive=True)]


def megabytes(server):
    """The memory of a whole server, in which each page that its processes share counts once."""
    return sum(process.memory_full_info().pss for process in processes_of(server)) / 1e6


def peak_megabytes(work, server):
    return megabytes(server) + peak_growth(work, processes_of(server)) / 1e6


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def table(*header):
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

"""What callers feel first: small calls, start-up, large answers, and the cost of the wire."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path

import grpc

import causalwire as cw
from benchmarks.measure import duration, megabytes, processes_of, row, seconds, table
from benchmarks.speed.doors import open_doors, run_command
from benchmarks.speed.workloads import ENGINES, series
from causalwire.call import Plan
from causalwire.wire.requests import encode_header, encode_once
from tests.service.harness import running_server

# Each takes a second or more on two cores.
LONG_JOBS = {
    "Granger": (1000, 6000),
    "Granger, pairwise": (1000, 5000),
    "Granger, lasso": (2000, 400),
    "Granger, kernel": (250, 12_000),
    "DBN": (150, 200),
    "DBN, discrete": (300, 200),
    "F-model": (300, 200),
    "MIIC, continuous": (100, 8000),
    "MIIC, discrete": (500, 20_000),
    "MIIC, temporal": (60, 4000),
}


def small_calls(doors):
    datasets = cycle([series(10, 200, seed=seed)[0] for seed in range(100)])

    def call(_=None):
        doors.client.infer(next(datasets), cw.Granger())

    row("A 10 x 200 Granger call over gRPC, median", duration(seconds(call, 3)))
    with ThreadPoolExecutor(6) as threads:
        rate = 3000 / seconds(lambda: list(threads.map(call, range(3000))), 0)
    row("Such calls a second, with `cw.Client` on the same two cores", f"{rate:,.0f}")

    # A caller on another machine takes nothing from the server, and this one takes little.
    jobs = (Plan.of(cw.Granger(), {}).call(next(datasets)).jobs[0] for _ in range(100))
    requests = [encode_once(encode_header(job), job.dataset).SerializeToString() for job in jobs]
    with grpc.insecure_channel(doors.server.address) as channel, ThreadPoolExecutor(6) as threads:
        send = channel.unary_unary("/causalwire.v1.InferenceService/InferOnce")
        before = _cpu_seconds(doors.server)
        rate = 3000 / seconds(lambda: list(threads.map(send, requests * 30)), 0)
        cost = (_cpu_seconds(doors.server) - before) / 3000
    row("The same with requests that are serialised beforehand", f"{rate:,.0f}")
    row("The server's CPU time for each", duration(cost))


def _cpu_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in processes_of(server))


def large_answer(doors):
    infer = partial(
        doors.client.infer, cw.Dataset(series(1001, 1500)), cw.Granger(1, textbook=True)
    )
    whole, least = seconds(lambda: infer(all_pairs=True).edges, 3), seconds(lambda: infer(top=1))
    row(
        "A million edges into the client's DataFrame, beyond computing them",
        duration(whole - least),
    )
    row("The same call in all", duration(whole))


def start_up(doors):
    row("`causalwire --help`", duration(seconds(partial(run_command, "--help"))))
    inputs = {
        "Granger": (series(10, 200), []),
        "DBN": (series(10, 20, 3), []),
        "MIIC": (ENGINES["MIIC, continuous"].values(10, 300), ["--rows=samples"]),
        "F-model": (series(10, 20, 3), ["--engine=fmodel"]),
    }
    for name, (values, flags) in inputs.items():
        infer = partial(run_command, "infer", doors.csv(values), *flags)
        with tempfile.TemporaryDirectory() as cache:
            first = seconds(partial(infer, env=os.environ | {"NUMBA_CACHE_DIR": cache}), 0)
        times = f"{duration(seconds(infer))}; {duration(first)}"
        row(f"A small `infer` by {name}: compiled; the first ever", times)
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        row("A server with its kernels cached is ready in", duration(time.perf_counter() - start))
        row("Its memory when idle", f"{megabytes(server):.0f} MB")


def long_jobs(doors):
    table("Engine", "Variables x rows", "Embedded", "gRPC adds", "Two cores / one")
    cores = os.sched_getaffinity(0)
    for name, size in LONG_JOBS.items():
        data, engine = cw.Dataset(ENGINES[name].values(*size)), ENGINES[name].engine
        # The best of two, taken in turn, since a shared machine drifts by more than the wire costs.
        pairs = [
            [seconds(partial(runner.infer, data, engine), 0) for runner in (cw, doors.client)]
            for _ in range(2)
        ]
        here, there = map(min, zip(*pairs, strict=True))
        os.sched_setaffinity(0, {min(cores)})
        alone = seconds(partial(cw.infer, data, engine), 0)
        os.sched_setaffinity(0, cores)
        ratios = f"{there / here - 1:+.0%}", f"{alone / here:.2f}x"
        row(name, "{:,} x {:,}".format(*size), duration(here), *ratios)


def main():
    with open_doors() as doors:
        table("What", "Measured")
        for measure in (small_calls, large_answer, start_up, long_jobs):
            measure(doors)

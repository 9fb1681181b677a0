"""The service under load: replicas, overload, endurance, bad streams, cancellation and Watch.

python -m benchmarks.service [replicas|overload|endurance|refusals|cancel|watch]...
"""

import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from multiprocessing import get_context
from pathlib import Path

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc

import causalwire as cw
from benchmarks.measure import (
    duration,
    megabytes,
    peak_growth,
    processes_of,
    row,
    table,
    warm_server,
)
from benchmarks.systems import autoregression, sparse_network
from causalwire.call import Plan
from causalwire.remote.answer import Answer
from causalwire.v1 import inference_pb2 as pb
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub
from causalwire.wire.requests import encode_header, encode_once
from causalwire.wire.status import decode_error
from tests.service.harness import eventually, long_job, running_servers


def series(seed, steps, size):
    rng = np.random.default_rng(seed)
    return autoregression(rng, sparse_network(rng, size), steps)


@contextmanager
def servers(count, *flags):
    with (
        tempfile.TemporaryDirectory() as directory,
        running_servers(Path(directory), count, *flags) as started,
    ):
        yield started


def replicas():
    """Each replica is held to a core of its own, which the caller shares."""
    datasets = [series(seed, 40, 40) for seed in range(120)]
    table("One-core replicas", "DBNs of 40 x 40 a second", "Against one")
    with servers(2, "--cores=1") as started:
        for core, server in enumerate(started):
            for process in processes_of(server):
                process.cpu_affinity([core])
        rates = []
        for count in (1, 2):
            with cw.Client([server.address for server in started[:count]]) as client:
                start = time.perf_counter()
                assert all(each.graph for each in client.infer_many(datasets, cw.DBN()))
                rates.append(len(datasets) / (time.perf_counter() - start))
            row(count, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.2f}x")


def _probe_health(address, stop, results):
    times = []
    with grpc.insecure_channel(address) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        check(health_pb2.HealthCheckRequest())
        results.put(None)
        while not stop.wait(0.02):
            start = time.perf_counter()
            check(health_pb2.HealthCheckRequest())
            times.append(time.perf_counter() - start)
    results.put(times)


def overload(seconds=15):
    """Calls arrive at ten times the rate that the server can answer, and are not retried."""
    (job,) = Plan.of(cw.DBN(), {}).call(series(0, 40, 30)).jobs
    request, expected = (
        encode_once(encode_header(job), job.dataset),
        cw.infer(job.dataset, cw.DBN()),
    )
    outcomes, lock = Counter(), threading.Lock()

    def settle(call):
        if call.exception():
            outcome = decode_error(call.exception(), "").reason
        else:
            answer = Answer()
            answer.take_once(call.result())
            scores = answer.graph(job.options).columns["score"]
            outcome = "right" if np.array_equal(scores, expected.columns["score"]) else "WRONG"
        with lock:
            outcomes[outcome] += 1

    def flood(rate):
        start, sent = time.perf_counter(), int(rate * seconds)
        for index in range(sent):
            time.sleep(max(0, start + index / rate - time.perf_counter()))
            stub.InferOnce.future(request, timeout=120).add_done_callback(settle)
        eventually(lambda: outcomes.total() == sent)

    with warm_server() as (client, server), grpc.insecure_channel(server.address) as channel:
        stub, start = InferenceServiceStub(channel), time.perf_counter()
        list(client.infer_many([job.dataset] * 60, cw.DBN()))
        capacity = 60 / (time.perf_counter() - start)
        spawning = get_context("spawn")
        stop, results = spawning.Event(), spawning.Queue()
        spawning.Process(target=_probe_health, args=(server.address, stop, results)).start()
        results.get()
        growth = peak_growth(lambda: flood(10 * capacity), processes_of(server))
        stop.set()
        health = results.get()
    table("Capacity", "Offered", "Outcomes", "Health: median", "Slowest", "Memory added")
    rates = (f"{each:.0f}/s" for each in (capacity, 10 * capacity))
    times = map(duration, (statistics.median(health), max(health)))
    row(*rates, dict(outcomes), *times, f"{growth / 1e6:.0f} MB")


def endurance():
    """Small calls of three kinds, one in five of them refused."""
    datasets = [cw.Dataset(series(seed, 200, 10)) for seed in range(50)]

    def call(index):
        options = [{}, {}, {"all_pairs": True}, {"progress": id}, {"regulators": ["nobody"]}]
        with suppress(cw.InvalidInput):
            client.infer(datasets[index % 50], cw.Granger(), **options[index % 5])

    table("Calls", "The server's memory")
    with warm_server() as (client, server), ThreadPoolExecutor(4) as threads:
        for done in range(2500, 22_501, 2500):
            list(threads.map(call, range(2500)))
            row(f"{done:,}", f"{megabytes(server):.1f} MB")


def refusals():
    def header(count, **fields):
        return pb.InferRequest(header=pb.Header(variables=map(str, range(count)), **fields))

    def endless(count):
        return repeat(pb.InferRequest(chunk={"values": np.ones(count)}).SerializeToString())

    streams = {
        "A header that claims a terabyte": (header(1000, row_count=125_000_000), endless(1000)),
        "A header of 100,000 variables": (header(100_000), endless(100_000)),
        "Endless chunks of 1 MB": (header(125), endless(125_000)),
        "Endless chunks of one row": (header(2), endless(2)),
        "Endless empty chunks": (header(2), endless(0)),
        "Malformed messages": (header(2), repeat(b"\x12\xff\xff")),
    }
    table("Stream", "Refusal", "After", "Memory added")
    with warm_server() as (_, server), grpc.insecure_channel(server.address) as channel:
        infer = channel.stream_stream("/causalwire.v1.InferenceService/Infer")
        for name, (first, rest) in streams.items():
            start, call = time.perf_counter(), infer(chain([first.SerializeToString()], rest))
            growth = peak_growth(call.exception, processes_of(server))
            reason = decode_error(call.exception(), "").reason
            row(name, reason, duration(time.perf_counter() - start), f"{growth / 1e6:.0f} MB")


def cancel():
    jobs = {
        "DBN, 10,000 resamples": long_job(),
        "DBN, 2,000 genes": {"data": series(0, 60, 50).repeat(40, 1) + noise(60, 2000)},
        "Granger, 2,000 x 10,000": {"data": noise(10_000, 2000), "engine": cw.Granger(lags=3)},
        "MIIC, 1,000 x 3,000": {"data": noise(3000, 1000), "engine": cw.MIIC()},
    }
    table("Job", "From the deadline until no job runs")
    with warm_server() as (client, server):
        for name, job in jobs.items():
            with suppress(cw.DeadlineExceeded):
                client.infer(**job, timeout=2)
            start = time.perf_counter()
            eventually(lambda: server.metric("running_jobs") == 0)
            row(name, duration(time.perf_counter() - start))


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def watch():
    """50 variables, sent row by row as fast as they are taken, with a graph every 100."""
    samples = series(0, 12_000, 50)
    table("Window", "Engine chosen", "Samples a second", "Memory added")
    with warm_server() as (client, server):
        for window in (300, 1000, 2000):
            engines = set()

            def follow(window=window, engines=engines):
                for update in client.watch(iter(samples), window=window, every=100):
                    engines.add(update.graph.engine.name)

            start = time.perf_counter()
            growth = peak_growth(follow, processes_of(server))
            rate = (len(samples) - window + 100) / (time.perf_counter() - start)
            row(window, ", ".join(engines), f"{rate:,.0f}", f"{growth / 1e6:.0f} MB")


if __name__ == "__main__":
    PARTS = {
        each.__name__: each for each in (replicas, overload, endurance, refusals, cancel, watch)
    }
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

"""How a 2,000-gene DBN gains from a second Dask worker, and from a second local thread.

Arguments are numbers of time points. Wall times need two idle cores, which the submitter and the
scheduler then share with the workers. The ratios from CPU time vary less on a busy machine.
"""

import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

import causalwire as cw
from benchmarks.measure import row, table
from tests.dask_cluster import running_cluster
from tests.service.harness import assert_same_graph, eventually

GENES, STEP_COUNTS = 2000, (60, 240)


def expression(genes, steps):
    """Persistent genes, of which all but the first tenth follow one of that tenth."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(steps, genes))
    regulators = rng.integers(genes // 10, size=genes)
    weights = np.where(np.arange(genes) < genes // 10, 0, 0.8)
    for step in range(1, steps):
        values[step] += 0.5 * values[step - 1] + weights * values[step - 1, regulators]
    return values


def cpu_seconds(processes):
    return np.array([sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes])


def timed(data, **options):
    """The graph, the wall time, and the CPU times of this process and of its calling thread."""
    clocks = time.perf_counter, time.process_time, time.thread_time
    before = [clock() for clock in clocks]
    graph = cw.infer(data, cw.DBN(), top=10_000, **options)
    return graph, *(clock() - start for clock, start in zip(clocks, before, strict=True))


def on_threads(data, cores):
    table("Local threads", "Wall time", "CPU time", "Of that, serial", "Ratio by CPU time")
    walls = []
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])
        graph, wall, cpu, serial = timed(data)
        walls.append(wall)
        ratio = cpu / (serial + (cpu - serial) / count)
        row(count, f"{wall:.1f} s", f"{cpu:.1f} s", f"{serial:.2f} s", f"{ratio:.2f}")
    print(f"\nTwo threads against one, by wall time: {walls[0] / walls[1]:.2f}")
    return graph


def on_workers(data, cores, cluster, expected):
    table("Workers", "Wall time", "CPU: each worker", "Submitter", "Scheduler", "Ratio by CPU time")
    walls = []
    for core in cores[:2]:
        cluster.add_worker(core=core)
        # Each worker loads the engine beforehand.
        cw.infer(data[:, :500], cw.DBN(), scheduler=cluster.address)
        processes = [cluster.scheduler, *cluster.workers]
        before = cpu_seconds(processes)
        graph, wall, own, _ = timed(data, scheduler=cluster.address)
        scheduler, *workers = cpu_seconds(processes) - before
        assert_same_graph(graph, expected)
        walls.append(wall)
        # The worst case: nothing that the submitter or the scheduler does overlaps with a worker.
        ratio = (own + scheduler + sum(workers)) / (own + scheduler + sum(workers) / len(workers))
        each = ", ".join(f"{seconds:.1f} s" for seconds in workers)
        cells = f"{wall:.1f} s", each, f"{own:.2f} s", f"{scheduler:.2f} s", f"{ratio:.2f}"
        row(len(workers), *cells)
    print(f"\nTwo workers against one, by wall time: {walls[0] / walls[1]:.2f}")


def with_a_death(data, cluster, expected):
    victim = cluster.workers[0]
    start = cpu_seconds([victim])[0]

    def kill():
        eventually(lambda: cpu_seconds([victim])[0] > start + 2)
        victim.kill()

    threading.Thread(target=kill, daemon=True).start()
    graph, wall, _, _ = timed(data, scheduler=cluster.address)
    assert victim.poll() is not None
    assert_same_graph(graph, expected)
    print(f"With one of two workers killed: the same graph, in {wall:.1f} s")


def measure(data, cores):
    cw.infer(data[:, :30], cw.DBN())
    expected = on_threads(data, cores)
    with tempfile.TemporaryDirectory() as directory, running_cluster(Path(directory)) as cluster:
        on_workers(data, cores, cluster, expected)
        with_a_death(data, cluster, expected)


def main():
    cores = sorted(os.sched_getaffinity(0))
    for steps in map(int, sys.argv[1:] or STEP_COUNTS):
        print(f"\n## {GENES:,} genes, {steps} time points")
        measure(expression(GENES, steps), cores)


if __name__ == "__main__":
    main()

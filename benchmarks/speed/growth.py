"""How each engine's cost grows: with samples, with variables, with holes, and with cores."""

import os
import sys
import tracemalloc
from functools import partial

import causalwire as cw
from benchmarks.measure import duration, row, seconds, table
from benchmarks.speed.workloads import ENGINES
from causalwire_server.analysis.pipeline import warm_up

BUDGET = 0.3


def _job(work, *size, missing=None):
    return partial(cw.infer, cw.Dataset(work.values(*size, missing)), work.engine)


def _peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main(names=()):
    """On one core, so that a small job's single block does not flatter a large one's threads."""
    warm_up()
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    table(
        "Engine", "Variables x rows", "One core", "10x the rows: time", "Memory",
        "From a tenth of the large variables (stated order)", "2% missing",
    )  # fmt: skip
    for name in names or ENGINES:
        work = ENGINES[name]
        (variables, rows), (many, _) = work.sizes[1:]
        usual, longer = _job(work, variables, rows), _job(work, variables, 10 * rows)
        time = seconds(usual, BUDGET)
        narrow, wide = (seconds(_job(work, n, rows), BUDGET) for n in (many // 10, many))
        row(
            name,
            f"{variables} x {rows:,}",
            duration(time),
            f"{seconds(longer, BUDGET) / time:.1f}x",
            f"{_peak_bytes(longer) / _peak_bytes(usual):.1f}x",
            f"{wide / narrow:.0f}x ({10**work.order:,}x)",
            f"{seconds(_job(work, variables, rows, missing=0.02), BUDGET) / time:.1f}x",
        )
    os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    main(sys.argv[1:])

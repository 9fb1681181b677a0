"""Comparisons, batches and watches at three sizes, through each interface."""

from functools import partial

import causalwire as cw
from benchmarks.measure import row, table
from benchmarks.speed.doors import HEADINGS, open_doors
from benchmarks.speed.workloads import series


def compare(doors, variables):
    conditions = [series(variables, 24, 4, seed=seed) for seed in (1, 2)]
    files = [doors.csv(each, f"{index}.csv") for index, each in enumerate(conditions)]
    return (lambda runner: runner.compare(*conditions)), "compare", *files


def batch(doors, count):
    datasets = [series(10, 200, seed=seed) for seed in range(count)]
    (doors.folder / str(count)).mkdir()
    for index, values in enumerate(datasets):
        doors.csv(values, f"{count}/{index}.csv")
    # A second run would find its results up to date, so this is timed once.
    command = ("batch", doors.folder / str(count), "--out", doors.folder / f"out{count}")
    return (lambda runner: runner.infer_many(datasets, cw.Granger())), *command, "--engine=granger"


def watch(doors, variables):
    values = series(variables, 3000)[0]
    command = ("watch", doors.csv(values), "--window=1000", "--every=100")
    return partial(_watch, values), *command


def _watch(values, runner):
    return runner.watch(iter(values), window=1000, every=100)


def main():
    flows = [
        ("Compare 4 series of 24", compare, "variables", (7, 100, 1000)),
        ("Batch of 10 x 200", batch, "datasets", (10, 100, 1000)),
        ("Watch 21 windows of 1,000", watch, "variables", (5, 20, 200)),
    ]
    table("Job", "Size", *HEADINGS)
    with open_doors() as doors:
        for name, prepare, unit, sizes in flows:
            for size in sizes:
                cells, _ = doors.time(*prepare(doors, size))
                row(name if size == sizes[0] else "", f"{size:,} {unit}", *cells)

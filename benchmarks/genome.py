"""Time and memory for every yeast gene against every other, with default settings."""

import os
import resource
import sys
import tempfile
import time
from functools import partial

import causalwire as cw
from benchmarks import genes
from benchmarks.measure import duration, reference_data, row, seconds, table
from benchmarks.speed.doors import run_command


def peak_megabytes():
    """The peak resident size of this process, which macOS counts in bytes and Linux in KiB."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def to_report():
    """The 800 cycling genes, from file to report in one command: the first run ever, and later."""
    table("800 genes, from file to report", "Wall time")
    with tempfile.TemporaryDirectory() as folder:
        arguments = "infer", reference_data("yeast", "spellman800.tsv"), "-o", f"{folder}/r.html"
        infer = partial(run_command, *arguments, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        for name in ("With compilation", "Compiled"):
            row(name, duration(seconds(infer, 0)))


def main():
    to_report()
    data = genes.spellman("spellman.txt")
    # Compile beforehand.
    cw.infer(data.values[:, :30], cw.DBN())
    wall, cpu = time.perf_counter(), time.process_time()
    graph = cw.infer(data, progress=True)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(data, *graph.notes, sep="\n")
    table("Wall time", "CPU time", "Peak memory", "Edges selected")
    row(f"{wall:.0f} s", f"{cpu:.0f} s", f"{peak_megabytes():.0f} MB", f"{graph.edge_count:,}")


if __name__ == "__main__":
    main()

"""Time and memory for every yeast gene against every other, with default settings."""

import resource
import sys
import time

import causalwire as cw
from benchmarks import genes
from benchmarks.measure import row, table


def peak_megabytes():
    """The peak resident size of this process, which macOS counts in bytes and Linux in KiB."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main():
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

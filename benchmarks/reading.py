"""Time and memory of `cw.read` on 200 MB tables, against pandas' own reader and the array.

python -m benchmarks.reading [MEGABYTES]
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import duration, row, table
from causalwire import read

# The numbers in a row, how they are written, and whether a row is a gene.
SHAPES = {
    "5 genes as columns, 4 decimals": (5, "{:.4f}".format, False),
    "100 genes as columns, every digit": (100, repr, False),
    "100 genes as columns, 4 decimals": (100, "{:.4f}".format, False),
    "20,000 genes as columns, 4 decimals": (20_000, "{:.4f}".format, False),
    "Genes as rows, 1,000 samples, 4 decimals": (1000, "{:.4f}".format, True),
}


def write_table(path, megabytes, width, spell, genes_as_rows):
    random = np.random.default_rng(0)
    cells = np.array(list(map(spell, random.normal(size=100_000).tolist())), object)
    if genes_as_rows:
        header = ["gene", *(f"rep{column // 50}_{column % 50}h" for column in range(width))]
    else:
        header = ["Time", *(f"g{column}" for column in range(width))]
    with path.open("w") as file:
        size, number = file.write(",".join(header) + "\n"), 0
        while size < megabytes * 1e6:
            label = f"g{number}" if genes_as_rows else number
            size += file.write(f"{label},{','.join(random.choice(cells, width))}\n")
            number += 1


def _resident_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def measure(reader, path):
    """CPU seconds, the rise in peak resident memory, and the bytes of the values."""
    before, start = _resident_bytes("VmRSS"), time.process_time()
    result = reader(path)
    seconds, rise = time.process_time() - start, _resident_bytes("VmHWM") - before
    return seconds, rise, result.values.nbytes if reader is read else 0


def best_in_fresh_processes(reader, path):
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        return min(pool.map(measure, [reader] * 2, [path] * 2))


def main(megabytes=200):
    table("Table", "`cw.read`", "`pd.read_csv`", "Time ratio", "Array", "Peak memory / array")
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "table.csv")
            write_table(path, megabytes, *shape)
            ours, rise, size = best_in_fresh_processes(read, path)
            theirs = best_in_fresh_processes(pd.read_csv, path)[0]
        ratios = f"{ours / theirs:.2f}", f"{size / 1e6:.0f} MB", f"{rise / size:.2f}"
        row(name, duration(ours), duration(theirs), *ratios)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

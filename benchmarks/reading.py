"""Time and memory of `cw.read` on 200 MB tables, against pandas' own reader and the array.

python -m benchmarks.reading [MEGABYTES]
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import duration, row, table
from causalwire import read

FOUR_DECIMALS = "{:.4f}".format


def genes_as_columns(width, draw):
    yield ",".join(["Time", *(f"g{column}" for column in range(width))]) + "\n"
    for step in count():
        yield f"{step},{','.join(draw(width))}\n"


def genes_as_rows(width, draw):
    yield ",".join(["gene", *(f"rep{i // 50}_{i % 50}h" for i in range(width))]) + "\n"
    for gene in count():
        yield f"g{gene},{','.join(draw(width))}\n"


def long(width, draw):
    yield "Replicate,Time,gene,value\n"
    for sample in count():
        occasion = f"rep{sample // 50},{sample % 50}"
        yield "".join(f"{occasion},g{gene},{cell}\n" for gene, cell in enumerate(draw(width)))


# The layout, how many numbers it writes at a time, and how they are spelled.
SHAPES = {
    "5 genes as columns, 4 decimals": (genes_as_columns, 5, FOUR_DECIMALS),
    "100 genes as columns, every digit": (genes_as_columns, 100, repr),
    "100 genes as columns, 4 decimals": (genes_as_columns, 100, FOUR_DECIMALS),
    "20,000 genes as columns, 4 decimals": (genes_as_columns, 20_000, FOUR_DECIMALS),
    "Genes as rows, 1,000 samples, 4 decimals": (genes_as_rows, 1000, FOUR_DECIMALS),
    "Long, 100 genes, 4 decimals": (long, 100, FOUR_DECIMALS),
    "Long, 20,000 genes, 4 decimals": (long, 20_000, FOUR_DECIMALS),
}


def write_table(path, megabytes, layout, width, spell):
    random = np.random.default_rng(0)
    cells = np.array(list(map(spell, random.normal(size=100_000).tolist())), object)
    parts, size = layout(width, partial(random.choice, cells)), 0
    with path.open("w") as file:
        while size < megabytes * 1e6:
            size += file.write(next(parts))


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

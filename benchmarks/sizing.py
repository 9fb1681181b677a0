"""What a DBN on 20,000 genes costs: in full with named regulators, and per target without."""

import time

import psutil

import causalwire as cw
from benchmarks.cluster import expression
from benchmarks.measure import peak_growth, row, table

GENES, STEPS = 20_000, 60


def measure(data, regulators, targets):
    names = data.variables
    options = {"regulators": names[:regulators], "targets": names[-targets:]}
    wall, cpu = time.perf_counter(), time.process_time()
    growth = peak_growth(lambda: cw.infer(data, cw.DBN(), **options), [psutil.Process()])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    row(
        f"{regulators:,}",
        f"{targets:,}",
        f"{wall:.0f} s",
        f"{cpu:.0f} s",
        f"{growth / 1e6:,.0f} MB",
    )
    return cpu


def main():
    data = cw.Dataset(expression(GENES, STEPS))
    cw.infer(data.values[:, :30], cw.DBN())
    table("Regulators", "Targets", "Wall time", "CPU time", "Memory added")
    measure(data, 1500, GENES)
    few, more = (measure(data, GENES, count) for count in (200, 600))
    minutes = (few + (more - few) / 400 * (GENES - 200)) / 60
    print(f"\nAll against all, along that slope: {minutes:.0f} CPU minutes")


if __name__ == "__main__":
    main()

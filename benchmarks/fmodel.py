"""The F-model and the discrete DBN: python -m benchmarks.fmodel [PART]... [--runs N] [--seed N]."""

import argparse
import time

import numpy as np

import causalwire as cw
from benchmarks import discrete_systems, genes, systems

ENGINES = {"F-model": cw.FModel(), "discrete DBN": cw.DBN(model="discrete")}


def judged(simulate, engine, rng):
    """Every pair, best first, with whether it is real."""
    data, truth = simulate(rng)
    edges = cw.infer(data, engine, all_pairs=True).edges
    return edges.assign(
        real=[pair in truth for pair in zip(edges.source, edges.target, strict=True)]
    )


def average_precision(edges):
    return (edges.real.cumsum() / np.arange(1, len(edges) + 1))[edges.real].mean()


def calibration(seeds):
    """The share of real edges (and their number) at a confidence of at least 0.5, 0.8 and 0.95."""
    for kind, simulate in discrete_systems.CALIBRATION.items():
        for name, engine in ENGINES.items():
            runs = [judged(simulate, engine, np.random.default_rng(seed)) for seed in seeds]
            cells = []
            for least in (0.5, 0.8, 0.95):
                real = np.concatenate([run.real[run.confidence >= least] for run in runs])
                cells.append(f"{real.mean():.2f} ({len(real)})")
            precision = np.mean([average_precision(run) for run in runs])
            print(f"{kind:20} {name:13}", *cells, f"AUPR {precision:.2f}", sep="  ")


def unrelated(seeds):
    """The runs that give any edge, for the F-model and the discrete DBN."""
    for kind, simulate in (systems.UNRELATED | discrete_systems.UNRELATED).items():
        samples = [simulate(np.random.default_rng(seed)) for seed in seeds]
        counts = [
            sum(not cw.infer(data, engine).edges.empty for data in samples)
            for engine in ENGINES.values()
        ]
        print(f"{kind:48}", *(f"{count}/{len(seeds)}" for count in counts), sep="  ")


def causes(seeds):
    """AUPR by the number of causes of every target, on 20 variables and 4 series of 20 points."""
    for count in (2, 4, 5, 6):

        def simulate(rng, count=count):
            return discrete_systems.count_network(rng, counts=[count])

        for name, engine in ENGINES.items():
            runs = [judged(simulate, engine, np.random.default_rng(seed)) for seed in seeds]
            print(f"{count} causes  {name:13} {np.mean([average_precision(r) for r in runs]):.2f}")


def yeast(_seeds):
    """The F-model on the 800 cycling yeast genes."""
    data = genes.spellman("spellman800.tsv")
    wall, cpu = time.perf_counter(), time.process_time()
    graph = cw.infer(data, cw.FModel())
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{len(graph.edges)} edges in {wall:.0f} s ({cpu:.0f} CPU s)", *graph.notes, sep="\n")


def main():
    parts = {part.__name__: part for part in (calibration, unrelated, causes, yeast)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. Default: all.")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000, help="That of the first run.")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(parts[name].__doc__)
        parts[name](range(arguments.seed, arguments.seed + arguments.runs))


if __name__ == "__main__":
    main()

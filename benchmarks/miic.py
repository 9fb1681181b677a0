"""MIIC beside the R package miic and pgmpy. Name sections to run only those."""

import argparse
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import miic_peers, miic_runs, miic_wide
from benchmarks.measure import duration, peak_megabytes, row, seconds, table, warm_server
from benchmarks.miic_runs import RUNS, WITH_TRUTH, dataset, network, pairs_of, true_edges
from causalwire import MIIC

# Seconds inside miic() of version 2.0.3, with two threads on two AMD EPYC cores. These are stated
# and not measured here, since that package needs R.
REFERENCE_SECONDS = {
    "hemato": 0.98,
    "ohno": 0.34,
    "alarm": 0.80,
    "insurance": 1.2,
    "PF00072": 24,
    "gaussian40": 1.9,
    "nonlinear100": 7.1,
}
LEVELS = (0.5, 0.8, 0.95)
PATIENCE_SECONDS = 30


def both(scores):
    return "" if scores is None else "{:.3f} / {:.3f}".format(*scores)


def agreement(client, server):
    table(
        *("Run", "Edges", "Reference's", "Skeleton F1", "Largest relative error", "Marks"),
        *("True F1, skeleton / oriented", "Reference's"),
    )
    for run in RUNS.values():
        found = miic_runs.compare(run, client.infer(dataset(run.data), run.engine))
        row(
            *(run.name, found.edge_count, found.reference_count, f"{found.skeleton_f1:.3f}"),
            f"{found.information_error:.1g}",
            f"{found.shared_count - found.differing_marks} of {found.shared_count}",
            *map(both, (found.accuracy, found.reference_accuracy)),
        )
    close = miic_runs.contacts(client.infer(dataset("PF00072"), MIIC()).edges)
    print(f"\nPF00072: {close.sum()} of {len(close)} edges over 4 positions apart are under 8 Å.")


def measured(client, server, data):
    """Cells for the shape, the time and the memory, and the time as a number."""
    work = partial(client.infer, data, MIIC())
    memory, time = peak_megabytes(work, server), seconds(work)
    return ("{:,} x {:,}".format(*data.values.shape), duration(time), f"{memory:.0f} MB"), time


def speed(client, server):
    table("Data", "Shape", "Time", "Server memory", "Reference", "Times faster")
    for name, reference in REFERENCE_SECONDS.items():
        cells, time = measured(client, server, dataset(name))
        row(name, *cells, duration(reference), f"{reference / time:.1f}")


def wide(client, server):
    """The reference would need at least its time for one copy, times the number of copies."""
    rng = np.random.default_rng(0)
    cases = [
        (
            f"{name} x {count}",
            miic_wide.side_by_side(name, count, rng),
            count * REFERENCE_SECONDS[name],
        )
        for name, count in [("alarm", 6), ("insurance", 8), ("gaussian40", 5), ("nonlinear100", 2)]
    ]
    cases += [
        (f"Random, {respond.__name__}", miic_wide.random_network(*shape, respond, rng), None)
        for respond, shape in [(miic_wide.binary, (5000, 500)), (miic_wide.saturating, (1000, 300))]
    ]
    table("Data", "Shape", "Time", "Server memory", "Skeleton F1", "Times faster, at least")
    for name, (data, truth), reference in cases:
        f1 = miic_runs.f1(set(pairs_of(client.infer(data, MIIC()).edges)), truth)
        cells, time = measured(client, server, data)
        row(name, *cells, f"{f1:.3f}", f"{reference / time:.1f}" if reference else "")


def calibration(client, server):
    """The share of real links among the pairs with confidence c or more, and their number."""
    judged = {}
    for name in WITH_TRUTH:
        edges, truth = client.infer(dataset(name), MIIC(), all_pairs=True).edges, true_edges(name)
        judged[name] = edges.assign(real=pd.Series(pairs_of(edges)).isin(pairs_of(truth)))
    judged["All"] = pd.concat(judged.values())
    table("Data", *(f"c = {least}" for least in LEVELS))
    for name, edges in judged.items():
        kept = [edges.real[edges.confidence >= least] for least in LEVELS]
        row(name, *(f"{real.mean():.3f} ({len(real)})" for real in kept))


def peers(client, server):
    """Like these peers, MIIC is told that nothing is hidden."""
    table("Data", "Method", "Time", "True F1, skeleton / oriented")
    for name in ("asia", "alarm1000", "alarm", "insurance", "gaussian40", "nonlinear100"):
        truth, work = network(true_edges(name)), partial(client.infer, dataset(name), miic_runs.DAG)
        found = network(work().edges)
        row(name, "MIIC", duration(seconds(work)), both(miic_runs.accuracy(found, truth)))
        for method in miic_peers.METHODS:
            if result := miic_peers.learn(method, name, PATIENCE_SECONDS):
                row(name, method, duration(result[1]), both(miic_runs.accuracy(result[0], truth)))
            else:
                row(name, method, f"over {PATIENCE_SECONDS} s", "")


SECTIONS = {section.__name__: section for section in (agreement, speed, wide, calibration, peers)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"Any of: {', '.join(SECTIONS)}.")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}")
    with warm_server() as (client, server):
        for name in names:
            SECTIONS[name](client, server)


if __name__ == "__main__":
    main()

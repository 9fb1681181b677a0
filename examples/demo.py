"""Start a server, stream a simulated network to it, and print the graph beside the truth."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

import causalwire as cw

STEPS = 2000
VARIABLES = ["x1", "x2", "x3", "x4", "x5"]
# Example 3 of Baccalá and Sameshima (2001), as (source, target, lag, coefficient).
TERMS = [
    ("x1", "x1", 1, 0.95 * 2**0.5),
    ("x1", "x1", 2, -0.9025),
    ("x1", "x2", 2, 0.5),
    ("x1", "x3", 3, -0.4),
    ("x1", "x4", 2, -0.5),
    ("x4", "x4", 1, 0.25 * 2**0.5),
    ("x5", "x4", 1, 0.25 * 2**0.5),
    ("x4", "x5", 1, -0.25 * 2**0.5),
    ("x5", "x5", 1, 0.25 * 2**0.5),
]


def simulate(steps: int, burn_in: int = 500) -> pd.DataFrame:
    noise = np.random.default_rng(0).standard_normal((len(VARIABLES), burn_in + steps))
    series = dict(zip(VARIABLES, noise, strict=True))
    for step in range(max(lag for _, _, lag, _ in TERMS), burn_in + steps):
        for source, target, lag, coefficient in TERMS:
            series[target][step] += coefficient * series[source][step - lag]
    return pd.DataFrame(series).iloc[burn_in:].reset_index(drop=True)


@contextmanager
def local_server() -> Iterator[str]:
    """Run `causalwire serve` on free loopback ports, and yield its address once it is ready."""
    program = Path(sys.executable).with_name("causalwire")
    command = [program, "serve", "--host", "127.0.0.1", "--port", "0", "--metrics-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield f"127.0.0.1:{announced_port(server.stderr)}"
        finally:
            server.terminate()
            server.communicate()


def announced_port(log: Iterable[str]) -> int:
    seen = []
    for line in log:
        if line.startswith("{") and (record := json.loads(line)).get("event") == "ready":
            return record["port"]
        seen.append(line)
    sys.exit(f"The server did not start:\n{''.join(seen)}")


def report(graph: cw.Graph, console: Console) -> None:
    truth = {
        (source, target): f"lag {lag}, {coefficient:+.2f}"
        for source, target, lag, coefficient in TERMS
        if source != target
    }
    table = Table("Edge", "Lag", "Sign", "Confidence", "Truth", box=box.SIMPLE_HEAD)
    found = set()
    for edge in graph.edges.itertuples():
        found.add((edge.source, edge.target))
        table.add_row(
            f"{edge.source} -> {edge.target}",
            str(edge.lag),
            f"{edge.sign:+d}",
            f"{edge.confidence:.3f}",
            truth.get((edge.source, edge.target), "no such edge"),
        )
    console.print(table)
    for note in graph.notes:
        console.print(f"Note: {note}")
    console.print(
        f"\nFound {len(found & truth.keys())} of the {len(truth)} true edges, "
        f"and {len(found - truth.keys())} false ones."
    )


def main() -> None:
    console = Console(highlight=False, markup=False)
    console.print("Starting a server")
    with local_server() as address, cw.Client(address) as client:
        console.print(f"Streaming {STEPS:,} steps of the Baccalá-Sameshima network to {address}")
        graph = client.infer(simulate(STEPS), timeout=120)
    report(graph, console)


if __name__ == "__main__":
    main()

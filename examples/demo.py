"""Start a server, stream a simulated network to it, and print the graph beside the truth."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

import causalwire as cw

STEPS = 2000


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


def report(graph: cw.Graph, true_edges: pd.DataFrame, console: Console) -> None:
    truth = {
        (edge.source, edge.target): f"lag {edge.lag}, {edge.weight:+.2f}"
        for edge in true_edges.itertuples()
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
    data, truth = cw.simulate("baccala-sameshima", steps=STEPS)
    console.print("Starting a server")
    with local_server() as address, cw.Client(address) as client:
        console.print(f"Streaming {STEPS:,} steps of the Baccalá-Sameshima network to {address}")
        graph = client.infer(data, timeout=120)
    report(graph, truth, console)


if __name__ == "__main__":
    main()

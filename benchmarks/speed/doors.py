"""The four ways in: embedded, the two gRPC clients and the command line."""

import asyncio
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import causalwire as cw
from benchmarks.measure import duration, peak_growth, processes_of, seconds, warm_server
from benchmarks.speed.workloads import as_frame

COMMAND = [sys.executable, "-m", "causalwire"]
HEADINGS = ("Embedded", "gRPC", "Async gRPC", "Command line", "Server memory added")
BUDGET = 0.3


def run_command(*arguments, **settings):
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True, **settings)


class Doors:
    def __init__(self, client, server, folder, loop):
        self.client, self.server, self.folder, self._loop = client, server, folder, loop
        self._twin = cw.aio.Client(server.address)

    def csv(self, values, name="data.csv"):
        as_frame(values).to_csv(self.folder / name, index=False, float_format="%.6g")
        return self.folder / name

    def time(self, call, *command):
        """Time `call(runner)` and its command. Gives the cells of a row, and the gRPC time."""
        times = {}

        def remotely():
            times["remote"] = seconds(lambda: _settled(call(self.client)), BUDGET)

        memory = peak_growth(remotely, processes_of(self.server))
        cells = [
            seconds(lambda: _settled(call(cw)), BUDGET),
            times["remote"],
            seconds(lambda: self._loop.run(_awaited(call(self._twin))), BUDGET),
            seconds(lambda: run_command(*command), BUDGET),
        ]
        return [*map(duration, cells), f"{memory / 1e6:,.0f} MB"], times["remote"]


def _settled(result):
    """Take every item of a batch or a watch, and keep none."""
    if isinstance(result, cw.Graph):
        return result.edges
    return sum(each.graph.edge_count for each in result)


async def _awaited(result):
    if hasattr(result, "__aiter__"):
        return sum([each.graph.edge_count async for each in result])
    return (await result).edges


@contextmanager
def open_doors():
    from causalwire_server.analysis.pipeline import warm_up

    warm_up()
    with warm_server() as served, tempfile.TemporaryDirectory() as folder, asyncio.Runner() as loop:
        yield Doors(*served, Path(folder), loop)

"""Watch, `watch` and `causalwire watch`."""

import asyncio
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from causalwire.cli import main
from causalwire.v1 import inference_pb2 as pb
from causalwire.windows import SlidingWindow
from tests.service.harness import assert_same_graph, eventually, reason_of, running_servers


def switching(steps=1000):
    """x0 drives x1 in the first half, and x2 drives x3 in the second."""
    values = np.random.default_rng(0).normal(size=(steps, 4))
    half = steps // 2
    values[1:half, 1] += values[: half - 1, 0]
    values[half:, 3] += values[half - 1 : -1, 2]
    return values


@pytest.fixture(params=["embedded", "blocking", "asyncio"])
def watch(request, server_address):
    def blocking(*arguments, **options):
        with cw.Client(server_address) as client:
            return list(client.watch(*arguments, **options))

    async def asynchronous(*arguments, **options):
        async with cw.aio.Client(server_address) as client:
            return [each async for each in client.watch(*arguments, **options)]

    return {
        "embedded": lambda *arguments, **options: list(cw.watch(*arguments, **options)),
        "blocking": blocking,
        "asyncio": lambda *arguments, **options: asyncio.run(asynchronous(*arguments, **options)),
    }[request.param]


@pytest.mark.parametrize("every", [100, 200, 260])
def test_each_graph_equals_infer_and_the_change_is_found(watch, every):
    values = switching()
    updates = watch(iter(values), window=200, every=every, fdr=0.001)
    assert [each.start for each in updates] == list(range(0, 801, every))
    for each in updates:
        assert_same_graph(each.graph, cw.infer(values[each.start : each.end], fdr=0.001))
    assert [pair for each in updates for pair in each.appeared] == [("x0", "x1"), ("x2", "x3")]
    assert [pair for each in updates for pair in each.vanished] == [("x0", "x1")]


def test_a_watch_that_runs_to_its_end_counts_as_ok(server, watch):
    eventually(lambda: server.metric("open_calls") == 0)
    cancelled = server.metric("calls_total", rpc="Watch", code="CANCELLED")
    assert watch(switching(200), window=200)
    eventually(lambda: server.metric("open_calls") == 0)
    assert server.metric("calls_total", rpc="Watch", code="CANCELLED") == cancelled


def test_samples_may_come_in_any_form(watch):
    frame = pd.DataFrame(switching(300), columns=list("abcd")).assign(Time=np.arange(300) * 2.0)
    frame.loc[7, "a"] = np.nan
    expected = cw.infer(frame[100:], cw.Granger())
    blocks = (frame[start : start + 37] for start in range(0, 300, 37))
    for samples in (frame, blocks, frame.to_dict("records"), cw.Dataset(frame)):
        _, update = watch(samples, cw.Granger(), window=200, every=100)
        pd.testing.assert_frame_equal(update.graph.edges, expected.edges, check_exact=True)


def test_a_window_without_a_graph_does_not_end_the_watch(watch):
    values = switching(1600)[:800]
    values[200:400], values[450, 0] = 1.0, np.inf
    updates = watch(values, window=200, every=200, fdr=0.001)
    reasons = [each.error and each.error.reason for each in updates]
    assert reasons == [None, "TOO_FEW_VARIABLES", "INFINITE_VALUE", None]
    assert updates[-1].appeared == updates[-1].vanished == []


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (switching(), {"regulators": ["nobody"]}, "nobody"),
        (switching(), {"window": 2}, "window must be"),
        ([[1, 2], [1, 2, 3]], {}, "Sample 2 has the shape"),
        ([{"a": 1, "b": 2}, {"a": 1}], {}, "Sample 2 lacks 'b'"),
        ([{"a": 1, "b": "x"}], {}, "Sample 1 has 'x' for 'b'"),
        ([{"a": 1, "b": 2, "time": 5}] * 2, {}, "Sample 2 has the time 5"),
    ],
)
def test_faults_that_cannot_pass_are_raised(watch, samples, options, message):
    with pytest.raises(cw.InvalidInput, match=message):
        watch(samples, **{"window": 200} | options)


@pytest.mark.parametrize("seed", range(20))
def test_windows_do_not_depend_on_blocks_and_hold_little(seed):
    random = np.random.default_rng(seed)
    size, every = random.integers(3, 20, 2).tolist()
    rows, windows, found = np.arange(200.0)[:, None], SlidingWindow(size, every), []
    for block in np.split(rows, np.sort(random.integers(0, 200, 40))):
        found += [
            (start, each["values"].tolist()) for start, each in windows.add({"values": block})
        ]
        assert sum(len(held["values"]) for held in windows._blocks) < size
    starts = range(0, 201 - size, every)
    assert found == [(start, rows[start : start + size].tolist()) for start in starts]


def test_bare_callers_get_the_changes(stub):
    header = pb.Header(variables=list("abcd"), options={"fdr": 0.001})
    first = pb.WatchRequest(header=header, window_row_count=250, step_row_count=250)
    rows = [pb.WatchRequest(chunk={"values": part}) for part in switching().reshape(8, -1)]
    windows = [each.window for each in stub.Watch(iter([first, *rows])) if each.HasField("window")]
    changes = [
        (w.end_row, [p.source for p in w.appeared], [p.source for p in w.vanished]) for w in windows
    ]
    assert changes == [(250, ["a"], []), (500, [], []), (750, ["c"], ["a"]), (1000, [], [])]
    assert reason_of(lambda: list(stub.Watch(iter(rows)))) == "MISSING_HEADER"
    first.window_row_count = 2**31 - 1
    assert reason_of(lambda: list(stub.Watch(iter([first])))) == "TOO_MANY_CELLS"


def test_the_client_resends_its_window_to_another_replica(tmp_path):
    values, updates = switching(), []
    with (
        running_servers(tmp_path, 3, "--cores", "1") as servers,
        cw.Client([each.address for each in servers]) as client,
    ):
        for update in client.watch(iter(values), window=200, every=100):
            updates.append(update)
            if update.start in (200, 500):
                (serving,) = (each for each in servers if each.metric("open_calls"))
                servers.remove(serving)
                (serving.process.kill if update.start == 200 else serving.process.terminate)()
                assert serving.process.wait(120) == (-9 if update.start == 200 else 0)
    for remote, embedded in zip(updates, cw.watch(values, window=200, every=100), strict=True):
        assert_same_graph(remote.graph, embedded.graph)
        assert (remote.appeared, remote.vanished) == (embedded.appeared, embedded.vanished)


def test_the_command_answers_while_its_input_is_open(server_address, tmp_path):
    lines = pd.DataFrame(switching(), columns=["=a", "b", "c", "d"]).to_csv().splitlines(True)
    flags = ["--window=250", "--every=250", "--fdr=0.001", f"-o{tmp_path}/latest.json"]
    command = [sys.executable, "-m", "causalwire", "watch", "--server", server_address, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        run.stdin.writelines(lines[:251])
        run.stdin.flush()
        printed = [run.stdout.readline() for _ in range(2)]
        run.stdin.writelines(lines[251:])
        run.stdin.close()
        printed += run.stdout.readlines()
    assert run.returncode == 0
    assert [line.split("\t")[1:5] for line in printed[1:]] == [
        ["250", "appeared", "'=a", "b"],
        ["750", "vanished", "'=a", "b"],
        ["750", "appeared", "c", "d"],
    ]
    assert cw.Graph.load(tmp_path / "latest.json").edges["source"].tolist() == ["c"]


@pytest.mark.parametrize(
    ("values", "flags", "code"),
    [
        (np.ones((100, 3)), [], 2),
        (switching(100), ["--engine=dbn", "--resamples=10000", "--timeout=0.1"], 1),
    ],
)
def test_the_command_fails_if_it_could_not_do_its_work(
    server_address, tmp_path, values, flags, code
):
    pd.DataFrame(values).add_prefix("x").to_csv(file := tmp_path / "in.csv", index=False)
    with pytest.raises(SystemExit) as raised:
        main(["watch", str(file), "--window=100", "--server", server_address, *flags])
    assert raised.value.code == code

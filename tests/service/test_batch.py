"""InferBatch, `infer_many` and `causalwire batch`."""

import asyncio
import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from causalwire.cli import main
from causalwire.v1 import inference_pb2 as pb
from tests.service.harness import (
    assert_same_graph,
    chain,
    eventually,
    long_job,
    reason_of,
    running_servers,
)

ENGINE = cw.Granger(lags=1, textbook=True)


def dataset(seed):
    values = np.random.default_rng(seed).normal(size=(40, 3))
    values[1:, 1] += values[:-1, 0]
    return values


@pytest.fixture(params=["embedded", "blocking", "asyncio"])
def infer_many(request, server_address):
    def blocking(*arguments, **options):
        with cw.Client(server_address) as client:
            return list(client.infer_many(*arguments, **options))

    async def asynchronous(*arguments, **options):
        async with cw.aio.Client(server_address) as client:
            return [each async for each in client.infer_many(*arguments, **options)]

    return {
        "embedded": lambda *arguments, **options: list(cw.infer_many(*arguments, **options)),
        "blocking": blocking,
        "asyncio": lambda *arguments, **options: asyncio.run(asynchronous(*arguments, **options)),
    }[request.param]


def test_a_bad_dataset_fails_alone(infer_many):
    good = {"small": dataset(0), "chunked": chain(50_000, 6), ("any", "id"): dataset(1)}
    bad = {"constant": np.ones((40, 3)), "infinite": dataset(0) * np.inf, "absent": "absent.csv"}
    bad["loader"] = lambda: pd.read_csv("absent.csv")
    outcomes = {each.id: each for each in infer_many(bad | good, ENGINE, all_pairs=True)}
    for id, data in good.items():
        assert_same_graph(outcomes[id].graph, cw.infer(data, ENGINE, all_pairs=True))
    reasons = [outcomes[id].error.reason for id in bad]
    assert reasons == ["TOO_FEW_VARIABLES", "INFINITE_VALUE", "UNREADABLE_FILE", "LOAD_FAILED"]
    assert isinstance(outcomes["constant"].error, cw.InvalidInput)


def test_a_timeout_holds_for_each_dataset(infer_many):
    job = long_job()
    (outcome,) = infer_many([job.pop("data")], **job, timeout=0.5)
    assert (outcome.id, type(outcome.error)) == (0, cw.DeadlineExceeded)


def test_waiting_for_a_worker_is_no_part_of_the_timeout(small_server, small_client):
    with ThreadPoolExecutor() as threads:
        with small_server.paused():
            earlier = [threads.submit(small_client.infer, chain()) for _ in range(2)]
            eventually(lambda: small_server.metric("running_jobs") == 2)
            batch = threads.submit(list, small_client.infer_many([chain()], ENGINE, timeout=1))
            eventually(lambda: small_server.metric("queued_jobs") == 1)
            time.sleep(1.1)
        assert batch.result()[0].error is None
        assert all(call.result() for call in earlier)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_failing_source_loses_no_outcome(server_address, is_async):
    def source():
        yield from map(dataset, range(3))
        raise KeyError

    async def asynchronous():
        async with cw.aio.Client(server_address) as client:
            async for outcome in client.infer_many(source(), ENGINE):
                outcomes.append(outcome)

    outcomes = []
    with cw.Client(server_address) as client, pytest.raises(KeyError):
        asyncio.run(asynchronous()) if is_async else outcomes.extend(client.infer_many(source()))
    assert sorted(each.id for each in outcomes) == [0, 1, 2]


def test_an_idle_source_holds_back_no_outcome(server_address):
    async def each_after_the_last_outcome():
        answered = asyncio.Queue()

        async def source():
            for seed in range(3):
                yield dataset(seed)
                assert await asyncio.wait_for(answered.get(), 20) == seed

        async with cw.aio.Client(server_address) as client:
            async for outcome in client.infer_many(source(), ENGINE):
                answered.put_nowait(outcome.id)

    asyncio.run(each_after_the_last_outcome())


def test_bad_options_fail_the_whole_batch(infer_many):
    with pytest.raises(cw.InvalidInput, match="fdr"):
        infer_many([dataset(0)], fdr=2)


def test_datasets_are_drawn_only_as_there_is_room(server):
    drawn = count()
    with cw.Client(server.address) as client:
        outcomes = client.infer_many(map(dataset, drawn), ENGINE)
        assert len({each.id for each in islice(outcomes, 50)}) == 50
        assert next(drawn) < 70
        outcomes.close()
        eventually(lambda: server.metric("open_calls") == 0)


def request(id, values, variables="abc", **fields):
    header = pb.Header(variables=variables, engine={"granger": {}})
    return pb.InferBatchRequest(id=id, header=header, chunk={"values": values}, **fields)


def test_bare_callers(stub):
    rest = pb.InferBatchRequest(chunk={"values": dataset(0)[20:].ravel()})
    sent = [
        *(request("ragged", [1.0], more=True), rest),
        *(request("parts", dataset(0)[:20].ravel(), more=True), rest),
        request("whole", dataset(0).ravel()),
        request("cut", dataset(0).ravel(), more=True),
    ]
    last = {response.id: response for response in stub.InferBatch(iter(sent))}
    assert last["parts"].summary == last["whole"].summary
    assert last["whole"].summary.edge_count
    assert (last["ragged"].failure.code, last["ragged"].failure.reason) == (
        "INVALID_ARGUMENT",
        "RAGGED_CHUNK",
    )
    assert last["cut"].failure.reason == "CUT_SHORT"
    assert reason_of(lambda: list(stub.InferBatch(iter([request("", [])])))) == "INVALID_ID"


def test_three_replicas_lose_nothing_when_one_is_killed_and_one_drained(tmp_path):
    # Far more than are ever under way together, so a mix-up of two answers would still show.
    distinct = list(map(dataset, range(251)))
    expected = [cw.infer(each, ENGINE, all_pairs=True).columns for each in distinct]
    with (
        running_servers(tmp_path, 3, "--cores", "1") as (killed, drained, survivor),
        cw.Client([each.address for each in (killed, drained, survivor)]) as client,
    ):
        outcomes = []
        for outcome in client.infer_many(islice(cycle(distinct), 2000), ENGINE, all_pairs=True):
            outcomes.append(outcome)
            if len(outcomes) == 500:
                assert all(each.metric("jobs_total") for each in (killed, drained, survivor))
                killed.process.kill()
            elif len(outcomes) == 1000:
                drained.process.terminate()
        assert drained.process.wait(120) == 0
    assert Counter(each.id for each in outcomes) == Counter(range(2000))
    for id, graph, error in outcomes:
        assert error is None
        for name, column in expected[id % len(distinct)].items():
            assert (graph.columns[name] == column).all()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in" / "deeper").mkdir(parents=True)
    return tmp_path


def write(name, seed):
    pd.DataFrame(dataset(seed), columns=list("abc")).to_csv(f"in/{name}", index=False)


@pytest.fixture
def run(folder, capsys):
    def run(flags=""):
        with pytest.raises(SystemExit) as raised:
            main(f"batch in --out out --lags 1 {flags}".split())
        return raised.value.code, capsys.readouterr().err

    return run


def test_only_a_report_holds_the_rejected_pairs(folder, run):
    write("a.csv", 0)
    assert run("--format html --format json")[0] == 0
    graph = cw.infer(cw.read("in/a.csv"), cw.Granger(lags=1), candidates=200)
    assert cw.Graph.load("out/a.json").edge_count == graph.edges.selected.sum() < 6
    graph.save("expected.html")
    assert (folder / "out/a.html").read_text() == (folder / "expected.html").read_text()


def test_a_rerun_does_only_what_is_missing_or_changed(folder, run):
    for seed, name in enumerate(["a.csv", "b.v2.csv.gz", "deeper/a.csv", "c.csv"]):
        write(name, seed)
    assert "4 done, 0 already" in run()[1]
    assert run() == (0, run()[1])
    assert "0 done, 4 already" in run()[1]

    write("a.csv", 9)
    (folder / "out/b.v2.json").unlink()
    (folder / "out/deeper/a.json").write_text("{")
    assert "3 done, 1 already" in run()[1]
    assert_same_graph(
        cw.Graph.load("out/a.json"), cw.infer(cw.read("in/a.csv"), cw.Granger(lags=1))
    )
    assert "4 done, 0 already" in run("--fdr 0.1 --format tsv")[1]
    assert not list(folder.glob("out/**/*.json"))

    (folder / "in/c.csv").write_text("a,b\n1,2\n3,four\n5,6\n")
    code, said = run("--fdr 0.1 --format tsv")
    assert (code, "3 already up to date, 1 failed" in said, "'four'" in said) == (2, True, True)
    assert not (folder / "out/c.tsv").exists()
    ledger = map(json.loads, (folder / "out/batch.jsonl").read_text().splitlines())
    assert {entry["name"]: entry["state"] for entry in ledger}["c"] == "failed"


def test_links_are_followed_and_a_broken_one_is_reported(folder, run):
    write("a.csv", 0)
    (folder / "staged").mkdir()
    (folder / "in/a.csv").rename(folder / "staged/a.csv")
    (folder / "beside.csv").touch()
    links = {"linked": "../staged", "up": "..", "broken.csv": "absent", "loop.csv": "loop.csv"}
    for name, target in links.items():
        (folder / "in" / name).symlink_to(target)
    assert "3 datasets: 1 done, 0 already up to date, 2 failed" in run()[1]
    assert (folder / "out/linked/a.json").exists()


def test_a_result_that_cannot_be_written_fails_alone(folder, run):
    (folder / "in/a.json").mkdir()
    for name in ("a.csv", "a.json/b.csv", "x" * 251 + ".csv", "z.csv"):
        write(name, 0)
    for counts in ("2 done, 0 already", "0 done, 2 already"):
        code, said = run()
        assert (code, f"{counts} up to date, 2 failed" in said) == (1, True)


def test_inputs_of_one_stem_each_get_a_result(folder, run):
    for name in ("a.csv", "a.csv.gz", "b.csv", "c.csv"):
        write(name, 0)
    (folder / "other").mkdir()
    (folder / "in/c.csv").rename(folder / "other/b.csv")
    assert run("other/b.csv")[0] == 0
    results = {str(path.relative_to(folder / "out")) for path in folder.glob("out/**/*.json")}
    assert results == {"a.csv.json", "a.csv.gz.json", "in/b.csv.json", "other/b.csv.json"}


def test_only_a_given_path_can_start_at_home(folder, run, monkeypatch):
    monkeypatch.setenv("HOME", str(folder / "home"))
    write("~a.csv", 0)
    (folder / "home").mkdir()
    for seed in range(2):
        write("../home/b.csv", seed)
        assert f"{2 - seed} done" in run("~/b.csv --out=~/out")[1]
    assert {path.name for path in folder.glob("home/out/*.json")} == {"~a.json", "b.json"}
    monkeypatch.chdir("in")
    with pytest.raises(SystemExit, match="0"):
        main(["batch", ".", "--out=../out", "--lags=1"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("in/A.csv", "same result"),
        ("--out in", "holds the input"),
        ("--format x", "no format"),
    ],
)
def test_clashes_are_refused_before_any_work(folder, run, flags, message):
    write("a.csv", 0)
    write("deeper/a.csv", 1)
    code, said = run(flags)
    assert (code, message in said, (folder / "out").exists()) == (2, True, False)


def test_a_killed_command_is_completed_by_a_rerun(folder, run, server_address):
    for seed in range(300):
        write(f"{seed}.csv", seed)
    command = ["batch", "in", "--out", "out", "--lags", "1", "--server", server_address]
    with subprocess.Popen([sys.executable, "-m", "causalwire", *command]) as process:
        eventually(lambda: len(list(folder.glob("out/*.json"))) > 20)
        process.kill()
    before = len([cw.Graph.load(path) for path in folder.glob("out/*.json")])
    code, said = run(f"--server {server_address}")
    assert code == 0
    assert any(f"{300 - kept} done, {kept} already" in said for kept in (before - 1, before))
    for seed in range(300):
        expected = cw.infer(cw.read(f"in/{seed}.csv"), cw.Granger(lags=1))
        assert (
            cw.Graph.load(f"out/{seed}.json").columns["score"] == expected.columns["score"]
        ).all()
    assert not list(folder.glob("out/.*.tmp"))

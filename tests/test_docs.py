"""The manual's examples run, print what it says they print, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import grpc
import pandas as pd
import pytest
from google.protobuf import json_format
from typer.main import get_command

import causalwire as cw
from causalwire.cli import app, main
from causalwire.v1 import inference_pb2 as pb
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), ROOT / "client/README.md", *(ROOT / "docs").rglob("*.md")]
each_page = pytest.mark.parametrize(
    "page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT))
)
# Examples that name other machines, or that never end, are only checked for their form.
ELSEWHERE = re.compile(r"tcp://|tls_ca|tls-ca|causalwire serve")


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)


@pytest.fixture
def names(tmp_path, monkeypatch):
    """Writes the files that examples mention, and gives the variables that they assume."""
    monkeypatch.chdir(tmp_path)
    genes = ["GAL4", "SWI5", "ASH1", "CBF1", "b"]
    values = cw.simulate("schelter", steps=120)[0].values
    plain = pd.DataFrame(values, columns=genes)
    timed = plain.assign(Time=range(120))
    frame = timed.assign(Replicate="wt", dose=["low", "mid", "high"] * 40, grade=[1, 2, 3, 3] * 30)
    Path("experiments").mkdir()
    tables = "data.tsv data.csv expression.tsv expression.csv rep1.csv rep2.csv mock.tsv mock1.csv"
    tables += " mock2.csv infected.tsv infected1.csv infected2.csv a.csv experiments/a.csv"
    for seed, name in enumerate(tables.split()):
        table = timed.copy()
        table[genes] = cw.simulate("schelter", steps=120, seed=seed)[0].values
        table.to_csv(name, sep="\t" if name.endswith(".tsv") else ",", index=False)
    timed.to_excel("b.xlsx", index=False)
    pd.DataFrame(cw.simulate("schelter", steps=1100)[0].values, columns=genes).to_csv(
        "sensors.csv", index=False
    )
    for name in ("day1.tsv", "day2.tsv.gz"):
        timed.rename(columns={"Time": "minutes"}).to_csv(name, sep="\t", index=False)
    for name in ("patients.csv", "cells.csv"):
        frame.drop(columns=["Time", "Replicate"]).to_csv(name, index=False)
    plain.rename(index="GSM{}".format).T.to_excel("counts.xlsx", sheet_name="TPM")
    sheet = pd.DataFrame({"sample": [f"GSM{row}" for row in range(120)], "hours": range(120)})
    sheet.to_csv("samples.csv", index=False)
    Path("levels.csv").write_text('variable,levels\ndose,"low,mid,high"\ngrade,"3,2,1"\n')
    Path("tfs.txt").write_text("GAL4\nSWI5\n")
    Path("genes.txt").write_text("ASH1\nCBF1\n")
    Path("truth.tsv").write_text("GAL4\tSWI5\n")
    data = cw.Dataset(timed)
    given = {"data": data, "frame": frame, "a": data, "b": cw.read("infected.tsv")}
    return given | {"cw": cw, "graph": cw.infer(data)}


def run_command(line):
    before, _, command = line.partition("causalwire ")
    arguments = shlex.split(command.partition(" > ")[0], comments=True)
    if ELSEWHERE.search(line):
        get_command(app).commands[arguments[0]].make_context("causalwire", arguments[1:])
        return
    if "|" in before:
        arguments.append(shlex.split(before)[-2])
    with pytest.raises(SystemExit) as end:
        main(arguments)
    assert end.value.code == 0, line


@each_page
def test_the_examples_run(page, names, server_address, capsys):
    printed = ""
    for language, text in blocks_of(page):
        code = re.sub(r"(localhost|dns:///causalwire):50051", server_address, text)
        if language == "python":
            program = compile(code, str(page), "exec")
            if not ELSEWHERE.search(code):
                exec(program, names)
        elif language == "sh":
            for line in re.findall(r"^(?:\w+=\S+ |.*\| )?causalwire .*", code, re.M):
                run_command(line)
        elif language == "text":
            assert text in printed
        printed = "".join(capsys.readouterr())


def test_the_grpcurl_request_finds_its_edge(server_address):
    (example,) = re.findall(r"<<'JSON'\n(.*?)\nJSON", (ROOT / "docs/grpc.md").read_text(), re.S)
    with grpc.insecure_channel(server_address) as channel:
        request = json_format.Parse(example, pb.InferOnceRequest())
        edges = InferenceServiceStub(channel).InferOnce(request).edges
    assert (edges.source[0], edges.target[0], edges.selected[0]) == (0, 1, True)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"

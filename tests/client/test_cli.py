import subprocess
import sys
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from causalwire import checks, embedded
from causalwire.cli import main
from causalwire.cli.flags import given_values
from causalwire.cli.terminal import print_table
from causalwire.options import option


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command line beside data.csv, in which a drives b."""
    values = np.random.default_rng(0).normal(size=(200, 3))
    values[1:, 1] += values[:-1, 0]
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(values, columns=list("abc")).to_csv("data.csv", index=False)

    def run(command):
        with pytest.raises(SystemExit) as raised:
            main(command.split())
        out, err = capsys.readouterr()
        return SimpleNamespace(code=raised.value.code, out=out, err=err)

    return run


def pairs_in(output):
    return [line.split("\t")[:2] for line in output.splitlines()[1:]]


def test_only_the_report_gets_the_rejected_candidates(run, write, tmp_path):
    write("a,0,0\nb,1,1\nnobody,2,2\n", "places.csv")
    result = run(
        "infer data.csv --rows steps --fdr 0.001 -o report.html -o graph.json -o net.graphml "
        "--positions places.csv --table adjacency=matrix.tsv --table scenic=scenic.csv"
    )
    assert pairs_in(result.out) == [["a", "b"]]
    assert "'nobody'" in result.err
    saved = cw.Graph.load("graph.json")
    assert (saved.edge_count, saved.options) == (1, cw.Options(fdr=0.001))
    assert 'key="x">1.0' in (tmp_path / "net.graphml").read_text()
    assert pd.read_table("matrix.tsv", index_col=0).loc["a", "b"] == saved.edges["weight"][0]
    assert pd.read_csv("scenic.csv")["TF"].tolist() == ["a"]


def test_candidates_follow_the_selected_edges(run):
    everything = pairs_in(run("infer data.csv --lags 1 --all-pairs").out)
    assert pairs_in(run("infer data.csv --lags 1 --fdr 0.001 --candidates 2").out) == everything[:3]


def test_compare(run):
    for seed, name in enumerate(["one.csv", "two.csv"], 1):
        noise = np.random.default_rng(seed).normal(size=(100, 3))
        pd.DataFrame(noise, columns=list("cba")).to_csv(name, index=False)
    result = run("compare one.csv,two.csv data.csv -o changes.sif")
    assert pairs_in(result.out) == [["a", "b"]]
    assert "gained" in result.out
    assert "2 series" in result.err


def test_infer_then_score(run, write, tmp_path):
    result = run("infer data.csv --textbook --fdr 0.001 -o edges.tsv -o graph.json")
    assert (result.code, pairs_in(result.out)) == (0, [["a", "b"]])
    assert "Using the granger engine" in result.err
    assert "Read 3 variables, 1 series, 200 rows, 0 missing values." in result.err
    assert (tmp_path / "edges.tsv").read_text() == result.out
    assert cw.Graph.load("graph.json").engine.textbook

    write("a,b\nb,c\n", "truth.csv")
    assert run("score edges.tsv truth.csv").out.startswith("precision\t1\nrecall\t0.5\n")


def test_server_gives_the_same_edges(run, server_address):
    remote = run(f"infer data.csv --rows steps --all-pairs --server {server_address}")
    assert len(pairs_in(remote.out)) == 6
    assert pairs_in(remote.out) == pairs_in(run("infer data.csv --rows steps --all-pairs").out)


def test_lists_come_inline_or_from_files(run, write):
    write("a\nc\n", "names.txt")
    result = run(
        "infer data.csv --rows steps --all-pairs --regulators names.txt --forbidden a->c,c->a"
    )
    assert pairs_in(result.out) == [["a", "b"], ["c", "b"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv: The file cannot be read"),
        ("data.csv --fdr 2", "fdr must be"),
        ("data.csv --engine other", "no engine 'other'"),
        ("data.csv --engine auto --textbook", "has no --textbook"),
        ("data.csv --time t", "no column 't'"),
        ("data.csv --regulators absent.txt", "cannot be read"),
        ("data.csv --forbidden a-", "in quotes"),
        ("data.csv -o edges.doc", "'.tsv'"),
        ("data.csv -o absent/edges.tsv", "folder"),
        ("data.csv -o ./data.csv", "one of the inputs"),
        ("data.csv --table triples", "a name and a file"),
        ("data.csv --table triples=triples.json", "'.csv' and '.parquet'"),
        ("data.csv --table triples=data.csv", "one of the inputs"),
        ("data.csv --table triples=out.csv -o out.csv", "two outputs"),
        ("data.csv --levels absent.csv", "absent.csv: The file cannot be read"),
        ("data.csv --engine miic --levels 3", "has no --levels"),
    ],
)
def test_bad_input_exits_with_2_before_any_work(run, arguments, message):
    result = run(f"infer {arguments}")
    assert (result.code, result.out) == (2, "")
    assert result.err.startswith("Error: ")
    assert message in result.err


@pytest.mark.parametrize(
    ("error", "code"), [(cw.Unavailable("Down."), 1), (KeyboardInterrupt, 130)]
)
def test_other_exit_codes(run, monkeypatch, error, code):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(embedded, "infer", fail)
    assert run("infer data.csv").code == code


@pytest.fixture
def jobs(graph, monkeypatch):
    """Record what the command line asks for, and answer with text columns and a further table."""
    asked = []
    columns = graph.columns | {
        "kind": np.array([1, 3, 2], np.int32),
        "contributors": np.array(["=x, y", "", ""], object),
    }

    def answer(data, engine, **options):
        asked.append((data, engine))
        return replace(graph, columns=columns, tables={"triples": {"lag": np.arange(2)}})

    monkeypatch.setattr(cw, "infer", answer)
    return asked


def test_levels_takes_a_file_and_a_number(run, write, jobs):
    write("a,b\nlow,1\nhigh,2\n", "text.csv")
    write('variable,levels\na,"low,high"\n', "order.csv")
    assert run("infer text.csv --levels order.csv --levels 3").code == 0
    ((data, engine),) = jobs
    assert (data.categories["a"].levels, engine) == (("low", "high"), cw.DBN(levels=3))


def test_further_tables_and_text_columns_are_written(run, jobs, tmp_path):
    result = run("infer data.csv --no-orient --discrete a,b --table triples=triples.tsv")
    assert jobs[0][1] == cw.MIIC(orient=False, discrete=["a", "b"])
    assert (tmp_path / "triples.tsv").read_text() == "lag\n0\n1\n"
    assert "\t'=x, y\n" in result.out
    assert run("infer data.csv --table other=other.tsv").code == 2


def test_a_terminal_shows_kinds_and_contributors(run, jobs, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "140")
    shown = run("infer data.csv").out
    assert all(text in shown for text in ("bidirected", "undirected", "=x, y"))


def test_broken_pipe_is_quiet(run):
    command = [sys.executable, "-m", "causalwire", "infer", "data.csv", "--rows", "steps"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        messages = process.stderr.read().splitlines()
    assert {line.split()[0] for line in messages} <= {b"Read", b"Note:"}


def test_serve_takes_flags_over_variables(run, monkeypatch):
    served = []
    monkeypatch.setattr(embedded, "serve", served.append)
    for name, value in {"PORT": "1", "METRICS_PORT": "2", "REFLECTION": "false"}.items():
        monkeypatch.setenv(f"CAUSALWIRE_{name}", value)
    assert run("serve --port 3").code == 0
    assert (served[0].port, served[0].metrics_port, served[0].reflection) == (3, 2, False)


class WeightedPair(NamedTuple):
    source: str
    target: str
    probability: float


@dataclass(frozen=True)
class Settings:
    prior: tuple[WeightedPair, ...] = option((), checks.rows_of(WeightedPair), "A prior.")


def test_rows_with_values_derive_from_their_type(write):
    given = {"prior": ["a->b:0.9", str(write("c,d,0.25\n"))]}
    assert given_values(Settings, given) == {"prior": [("a", "b", 0.9), ("c", "d", 0.25)]}


def test_names_are_neither_markup_nor_escapes(capsys):
    print_table(pd.DataFrame({"source": ["[/bold]:smile:\x1b[2J"]}))
    assert r"[/bold]:smile:\x1b[2J" in capsys.readouterr().out


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "causalwire", "infer", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "grpc"}

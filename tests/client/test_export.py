import errno
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from causalwire import export
from causalwire.readers.lists import read_edges

VERSION_1 = Path(__file__).parent / "data" / "graph-v1.json"


def assert_same(loaded, graph):
    pd.testing.assert_frame_equal(loaded.edges, graph.edges, check_exact=True)
    for name in ("variables", "notes", "engine", "options", "version"):
        assert getattr(loaded, name) == getattr(graph, name)
    assert [note.code for note in loaded.notes] == [note.code for note in graph.notes]


@pytest.mark.parametrize("edge_count", [3, 0])
def test_json_loads_back_whole(graph, tmp_path, edge_count):
    graph = replace(graph, columns={name: c[:edge_count] for name, c in graph.columns.items()})
    graph.save(tmp_path / "graph.json")
    assert_same(cw.Graph.load(tmp_path / "graph.json"), graph)


@pytest.mark.parametrize("count", [2, 0])
def test_further_tables_are_saved_and_loaded(graph, tmp_path, count):
    columns = {
        "middle": np.array(["=a", "NA"], object),
        "information": np.array([np.nan, 0.1]),
        "lag": np.array([1, 2], np.int32),
        "conflict": np.array([True, False]),
    }
    graph = replace(graph, tables={"triples": {name: c[:count] for name, c in columns.items()}})
    graph.save(tmp_path / "graph.json")
    table = cw.Graph.load(tmp_path / "graph.json").table("triples")
    pd.testing.assert_frame_equal(table, graph.table("triples"), check_exact=True)
    export.save_table(table, tmp_path / "triples.csv")
    lines = ["middle,information,lag,conflict", "'=a,,1,True", "NA,0.1,2,False"]
    assert (tmp_path / "triples.csv").read_text().splitlines() == lines[: count + 1]
    with pytest.raises(cw.InvalidInput, match=r"no table 'triple'.* gave 'triples'"):
        graph.table("triple")


def test_version_1_still_opens(graph):
    assert_same(cw.Graph.load(VERSION_1), graph)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "Upgrade"),
        ("causalwire-graph", "other", "format"),
        ('"variables"', '"nodes"', "'variables' is missing"),
        ("[0, 2, 3]", "[0, 2, 9]", "out of range"),
        ("[0, 2, 3]", "[0, 2]", "length"),
        ("}}}", "", "damaged"),
    ],
)
def test_unreadable_documents_are_refused(write, old, new, message):
    path = write(VERSION_1.read_text(encoding="utf-8").replace(old, new), "graph.json")
    with pytest.raises(cw.InvalidInput, match=message):
        cw.Graph.load(path)


@pytest.mark.parametrize("name", ["edges.tsv", "edges.csv"])
def test_names_are_harmless_and_restored(graph, tmp_path, name):
    graph.save(tmp_path / name)
    assert (tmp_path / name).read_text(encoding="utf-8").splitlines()[1].startswith("'=SUM(A1)")
    edges = read_edges(tmp_path / name)
    assert edges["source"].tolist() == graph.edges["source"].tolist()
    assert edges["target"].tolist() == graph.edges["target"].tolist()
    assert float(edges["weight"].iloc[0]) == 0.1 + 0.2


def test_permissions_are_those_of_any_new_file(graph, write, tmp_path):
    graph.save(tmp_path / "edges.tsv")
    assert (tmp_path / "edges.tsv").stat().st_mode == write("").stat().st_mode


def test_failed_write_leaves_the_old_file(graph, write, monkeypatch):
    def fill_the_disk(graph, file, positions):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setitem(export.WRITERS, ".csv", fill_the_disk)
    path = write("old")
    with pytest.raises(cw.Error, match="No space"):
        graph.save(path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]

"""Exports, read back by the tools that they are for."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from causalwire import export

NAMES = ("</script>", 'a"b\\', "=SUM(A1)", "NF-κB &amp; <b>", "%1\\N", "alone")
POSITIONS = {"</script>": (1.5, -2.0), "unknown": (0.0, 0.0)}


@pytest.fixture
def graph(graph):
    return replace(graph, variables=NAMES)


def read_cytoscape(path):
    return nx.cytoscape_graph(json.loads(path.read_bytes()))


@pytest.mark.parametrize(
    ("name", "read"), [("net.graphml", nx.read_graphml), ("net.cyjs", read_cytoscape)]
)
def test_networkx_loads_them_back(graph, tmp_path, name, read):
    graph.save(tmp_path / name, positions=POSITIONS)
    network = read(tmp_path / name)
    assert tuple(network) == NAMES
    assert list(network.edges) == list(graph.to_networkx().edges)
    assert list(network.edges) == [NAMES[:2], NAMES[2:4], NAMES[3:5]]
    first = network.edges[NAMES[:2]]
    assert (first["weight"], first["p_value"], first["lag"]) == (0.1 + 0.2, 1e-300, 1)
    assert first["selected"] is True
    assert network.edges[NAMES[3:5]]["kind"] == "undirected"
    assert (network.nodes["</script>"]["x"], network.nodes["</script>"]["y"]) == (1.5, -2.0)


def test_sif(graph, tmp_path):
    graph.save(tmp_path / "net.sif")
    assert [line.split("\t") for line in (tmp_path / "net.sif").read_text().splitlines()] == [
        [NAMES[0], "activates", NAMES[1]],
        [NAMES[2], "represses", NAMES[3]],
        [NAMES[3], "candidate", NAMES[4]],
        ["alone"],
    ]


@pytest.mark.skipif(not shutil.which("dot") and "CI" not in os.environ, reason="No Graphviz.")
def test_graphviz_draws_every_name_as_it_is(graph, tmp_path):
    graph.save(tmp_path / "net.dot", positions=POSITIONS)
    run = subprocess.run(["dot", "-Tsvg", tmp_path / "net.dot"], capture_output=True, check=True)
    drawing = ElementTree.fromstring(run.stdout)
    assert not run.stderr
    assert sorted(text.text for text in drawing.findall(".//{*}text")) == sorted(NAMES)
    assert len(drawing.findall(".//{*}g[@class='edge']")) == 3


@pytest.mark.parametrize(("name", "character"), [("net.graphml", "\x01"), ("net.sif", "\t")])
def test_a_name_that_the_format_cannot_hold_is_refused(graph, tmp_path, name, character):
    with pytest.raises(cw.InvalidInput, match="cannot hold"):
        replace(graph, variables=(f"a{character}", *NAMES[1:])).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_parquet_keeps_every_value(graph, tmp_path):
    graph.save(tmp_path / "edges.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "edges.parquet"), graph.edges)


@pytest.mark.parametrize("suffix", export.WRITERS)
def test_every_format_takes_an_empty_graph(graph, tmp_path, suffix):
    empty = replace(graph, columns={name: column[:0] for name, column in graph.columns.items()})
    empty.save(tmp_path / f"empty{suffix}")
    assert (tmp_path / f"empty{suffix}").stat().st_size


def test_adjacency(graph, tmp_path):
    expected = np.zeros((6, 6))
    expected[[0, 2, 3, 4], [1, 3, 4, 3]] = [0.99, 0.97, 0.5, 0.5]
    matrix = graph.adjacency("confidence")
    np.testing.assert_array_equal(matrix, expected)
    assert tuple(matrix.index) == tuple(matrix.columns) == NAMES
    export.save_table(matrix, tmp_path / "matrix.csv")
    saved = pd.read_csv(tmp_path / "matrix.csv", index_col="source")
    assert saved.index[2] == saved.columns[2] == "'=SUM(A1)"
    with pytest.raises(cw.InvalidInput, match="'confidence'"):
        graph.adjacency("kind")


def test_scenic_table_is_positive_and_keeps_the_ranking(graph):
    scored = replace(graph, columns=graph.columns | {"score": np.array([3.0, -1.0, -20.0])})
    table = scored.to_scenic()
    assert list(table) == ["TF", "target", "importance"]
    assert table["TF"].tolist() == [NAMES[0], NAMES[2], NAMES[3], NAMES[4]]
    assert (table["importance"] > 0).all()
    assert table["importance"].is_monotonic_decreasing
    limited = replace(scored, options=cw.Options(regulators=[NAMES[4]]))
    assert limited.to_scenic()["target"].tolist() == [NAMES[3]]

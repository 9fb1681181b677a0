"""A graph for network tools: networkx, GraphML, Cytoscape's JSON and SIF, and Graphviz."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from causalwire.errors import InvalidInput
from causalwire.extras import require
from causalwire.graph import Graph, Positions

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_IN_SIF = re.compile("[\t\r\n]")
_RELATIONS = {1: "activates", -1: "represses", 0: "drives"}
_DOT_DIRECTIONS = {"directed": "forward", "undirected": "none", "bidirected": "both"}


def to_networkx(graph: Graph, positions: Positions | None = None) -> Any:
    network = require("networkx").DiGraph(engine=graph.engine.name, causalwire=graph.version)
    network.add_nodes_from(graph.variables)
    for name, (x, y) in (positions or {}).items():
        if name in network:
            network.nodes[name].update(x=float(x), y=float(y))
    network.add_edges_from((edge.pop("source"), edge.pop("target"), edge) for edge in _edges(graph))
    return network


def write_graphml(graph: Graph, file: BinaryIO, positions: Positions | None) -> None:
    _refuse_names(graph, _NOT_IN_XML, "GraphML")
    require("networkx").write_graphml_xml(to_networkx(graph, positions), file, named_key_ids=True)


def write_cytoscape(graph: Graph, file: BinaryIO, positions: Positions | None) -> None:
    network = to_networkx(graph, positions)
    document = require("networkx").cytoscape_data(network) | {"data": network.graph}
    for node in document["elements"]["nodes"]:
        if "x" in node["data"]:
            # On Cytoscape's canvas, y points down.
            node["position"] = {"x": node["data"]["x"], "y": -node["data"]["y"]}
    file.write(json.dumps(document, ensure_ascii=False, allow_nan=False).encode() + b"\n")


def write_sif(graph: Graph, file: BinaryIO, positions: Positions | None) -> None:
    """A line for each edge, and then one for each variable without any."""
    _refuse_names(graph, _NOT_IN_SIF, "SIF")
    alone = dict.fromkeys(graph.variables)
    for edge in _edges(graph):
        file.write(f"{edge['source']}\t{edge['interaction']}\t{edge['target']}\n".encode())
        alone.pop(edge["source"], None)
        alone.pop(edge["target"], None)
    file.writelines(f"{name}\n".encode() for name in alone)


def write_dot(graph: Graph, file: BinaryIO, positions: Positions | None) -> None:
    file.write(b"digraph causalwire {\n")
    for name in graph.variables:
        # A label would read "&amp;" as an entity.
        node = {"label": name.replace("&", "&amp;")}
        if positions and name in positions:
            node["pos"] = "{},{}!".format(*positions[name])
        file.write(f"  {_quoted(name)} [{_attributes(node)}];\n".encode())
    for edge in _edges(graph):
        ends = f"{_quoted(edge.pop('source'))} -> {_quoted(edge.pop('target'))}"
        # Graphviz would take `weight` for a pull in its layout, which must be a whole number.
        edge["strength"] = edge.pop("weight", 0)
        edge["dir"] = _DOT_DIRECTIONS[edge["kind"]]
        edge["arrowhead"] = "tee" if edge["interaction"] == "represses" else "normal"
        edge["style"] = "solid" if edge["selected"] else "dashed"
        file.write(f"  {ends} [{_attributes(edge)}];\n".encode())
    file.write(b"}\n")


def _edges(graph: Graph) -> Iterator[dict[str, Any]]:
    """Each row in plain types, without infinities and NaN, on whose spelling no two tools agree."""
    names = list(graph.columns)
    for row in graph.edges.itertuples(index=False, name=None):
        edge = {
            name: cell
            for name, cell in zip(names, row, strict=True)
            if not isinstance(cell, float) or math.isfinite(cell)
        }
        yield edge | {"interaction": _interaction(edge)}


def _interaction(edge: dict[str, Any]) -> str:
    if not edge["selected"]:
        return "candidate"
    if "change" in edge:
        return str(edge["change"])
    return _RELATIONS[edge["sign"]] if edge["kind"] == "directed" else str(edge["kind"])


def _attributes(values: dict[str, Any]) -> str:
    return ", ".join(f"{_quoted(name)}={_quoted(str(value))}" for name, value in values.items())


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _refuse_names(graph: Graph, forbidden: re.Pattern[str], format: str) -> None:
    for name in graph.variables:
        if found := forbidden.search(name):
            raise InvalidInput(
                f"{format} cannot hold the character {found[0]!r} in the name {name!r}. Rename "
                "the variable, or save as .cyjs or .json.",
                "INVALID_NAME",
            )

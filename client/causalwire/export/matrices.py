"""The edge table reshaped for other analyses: an adjacency matrix, and pySCENIC's input."""

import numpy as np
import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.graph import DIRECTED, Graph
from causalwire.notes import listing


def adjacency(graph: Graph, value: str) -> pd.DataFrame:
    numeric = list(graph.edges.select_dtypes(["number", "bool"]))
    if value not in numeric:
        raise InvalidInput(
            f"value must be one of {listing(numeric, most=30)}, not {value!r}.", "INVALID_OPTION"
        )
    source, target, values = (graph.columns[name] for name in ("source", "target", value))
    matrix = np.zeros((len(graph.variables),) * 2, values.dtype)
    both_ways = graph.columns["kind"] != DIRECTED
    matrix[target[both_ways], source[both_ways]] = values[both_ways]
    matrix[source, target] = values
    rows, columns = (pd.Index(graph.variables, name=axis) for axis in ("source", "target"))
    return pd.DataFrame(matrix, rows, columns, copy=False)


def regulations(graph: Graph) -> pd.DataFrame:
    edges = graph.edges[graph.edges["kind"] != "bidirected"]
    turned = edges[edges["kind"] == "undirected"].rename(
        columns={"source": "target", "target": "source"}
    )
    edges = pd.concat([edges, turned]).sort_index(kind="stable", ignore_index=True)
    if graph.options.regulators:
        edges = edges[edges["source"].isin(graph.options.regulators)]
    # pySCENIC weighs genes by importance, so it must be positive. This keeps the scores' order.
    importance = np.logaddexp(0, edges["score"])
    table = pd.DataFrame({"TF": edges["source"], "target": edges["target"]})
    return table.assign(importance=importance).reset_index(drop=True)

"""How central each variable is in the graph of selected edges."""

import numpy as np

from causalwire.drawing.selection import Rows
from causalwire.extras import require
from causalwire.graph import BIDIRECTED, DIRECTED, UNDIRECTED, Columns, Graph

_MOST_EDGES_ON_PATHS = 20_000
# Paths are followed from every variable while variables x edges stays below this.
_MOST_STEPS = 1_500_000


def centralities(graph: Graph, kept: Rows) -> tuple[str, Columns]:
    """What the measures mean, and a row for each variable with an edge, most connected first."""
    count = len(graph.variables)
    sources, targets, kinds = (graph.columns[name][kept] for name in ("source", "target", "kind"))
    degrees = np.bincount(np.concatenate([sources, targets]), minlength=count)
    nodes = np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]

    networkx = require("networkx")
    network = networkx.DiGraph()
    network.add_nodes_from(nodes.tolist())
    walked = np.column_stack([sources, targets, kinds])[:_MOST_EDGES_ON_PATHS]
    network.add_edges_from(walked[walked[:, 2] != BIDIRECTED, :2].tolist())
    network.add_edges_from(walked[walked[:, 2] == UNDIRECTED, 1::-1].tolist())
    sample_size = _MOST_STEPS // max(len(walked), 1)
    is_sampled = sample_size < len(nodes)
    betweenness = networkx.betweenness_centrality(
        network, k=sample_size if is_sampled else None, seed=0
    )
    ends = np.random.default_rng(0).permutation(nodes)[:sample_size].tolist()
    closeness = networkx.harmonic_centrality(network.reverse(copy=False), sources=ends)

    about = (
        "Among the variables with a selected edge. Betweenness is the share of shortest paths "
        "that pass through a variable. Closeness is the mean of 1 / distance to the others, "
        "downstream. Paths follow arrows and undirected edges."
    )
    if is_sampled:
        about += f" Both are estimated from the paths of {sample_size:,} random variables."
    if len(walked) < len(kept):
        about += f" Paths use the strongest {len(walked):,} edges."
    others = np.maximum(len(ends) - np.isin(nodes, ends), 1)
    return about, {
        "variable": np.array(graph.variables, object)[nodes],
        "degree": degrees[nodes],
        "out_degree": np.bincount(sources[kinds == DIRECTED], minlength=count)[nodes],
        "in_degree": np.bincount(targets[kinds == DIRECTED], minlength=count)[nodes],
        "betweenness": np.array([betweenness[node] for node in nodes.tolist()], float),
        "closeness": np.array([closeness[node] for node in nodes.tolist()], float) / others,
    }

"""Contributors that are consistent with the graph that they help to make."""

import networkx as nx
import numpy as np

from causalwire_server.engines.problem import Flags, Indices


class ConsistentCandidates:
    """Allows only the nodes that lie on a simple path between an edge's ends in an earlier graph.

    Args:
        adjacent: The earlier skeleton.
        is_child: Where the second node is the first one's child. If given, a contributor must also
            have been a neighbour of one end, and not its child.
    """

    def __init__(self, adjacent: Flags, is_child: Flags | None) -> None:
        self._may_explain = None if is_child is None else adjacent & ~is_child
        # Nodes and their biconnected components form a forest. The components on the way from one
        # node to another hold exactly the nodes of all simple paths between them.
        self._forest: nx.Graph[int | frozenset[int]] = nx.empty_graph(len(adjacent))
        for component in map(frozenset, nx.biconnected_components(nx.from_numpy_array(adjacent))):
            self._forest.add_edges_from((component, node) for node in component)

    def narrow(self, ends: Indices, candidates: Flags) -> None:
        for (x, y), allowed in zip(ends.tolist(), candidates, strict=True):
            on_a_path = np.zeros_like(allowed)
            if nx.has_path(self._forest, x, y):
                for component in nx.shortest_path(self._forest, x, y)[1::2]:
                    on_a_path[list(component)] = True
            allowed &= on_a_path
            if self._may_explain is not None:
                allowed &= self._may_explain[x] | self._may_explain[y]

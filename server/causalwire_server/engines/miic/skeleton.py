"""Remove the edges that other nodes explain away, most convincing explanation first."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from causalwire_server.engines.miic import ranking
from causalwire_server.engines.miic.counting import NEGLIGIBLE, NO_NODE
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.ranking import COMPLEXITY, CONTRIBUTION, INFORMATION, NODE, RANK
from causalwire_server.engines.problem import Flags, Floats, Indices

Edge = tuple[int, int]
# Narrows the candidates, shape (edges, nodes), of some edges, shape (edges, 2), in place.
CandidateFilter = Callable[[Indices, Flags], None]

_LOOKAHEAD = 24
_EDGES_PER_FIRST_BATCH = 2**14


@dataclass
class Skeleton:
    """An undirected graph, with the reasons for it.

    Attributes:
        adjacent: Shape (nodes, nodes), symmetric.
        terms: Shape (nodes, nodes, 3), symmetric: each pair's information, complexity and sample
            count, given its contributors.
        contributors: By edge, lower node first. Those of a removed edge are its separating set.
        contributions: What each contributor took from the edge's corrected information.
    """

    adjacent: Flags
    terms: Floats
    contributors: dict[Edge, list[int]] = field(default_factory=dict)
    contributions: dict[Edge, list[float]] = field(default_factory=dict)

    @classmethod
    def marginal(cls, measure: Measure, measured: Flags, allowed: Flags) -> Self:
        """The graph of the `allowed` pairs that share any information. Both masks are symmetric."""
        x, y = np.nonzero(np.triu(measured, 1))
        terms = np.zeros((*measured.shape, 3))
        results = measure.assess("Testing pairs", ranking.TERM, np.column_stack([x, y]))
        terms[x, y] = terms[y, x] = results[:, :3]
        strength = terms[..., INFORMATION] - terms[..., COMPLEXITY]
        measure.pairwise[:] = np.where(strength > NEGLIGIBLE, strength, 0)
        return cls(allowed & (strength > NEGLIGIBLE), terms)

    @property
    def strength(self) -> Floats:
        """The corrected information, before it is clipped at 0."""
        return self.terms[..., INFORMATION] - self.terms[..., COMPLEXITY]

    def contributors_of(self, x: int, y: int) -> list[int]:
        return self.contributors.get((x, y) if x < y else (y, x), [])


class Search:
    """One pass from the marginal graph to the skeleton.

    The order of the steps matters, so they are taken one at a time. But each edge is bound to take
    its stored candidate sooner or later, so the steps near the front of the queue are worked out
    ahead, in parallel. Such a result holds as long as its choice is still a candidate.
    """

    def __init__(
        self, measure: Measure, marginal: Skeleton, any_node: bool, narrow: CandidateFilter
    ) -> None:
        self._measure, self._any_node, self._narrow = measure, any_node, narrow
        self._graph = Skeleton(marginal.adjacent.copy(), marginal.terms.copy())
        self._queue: list[tuple[float, int, int]] = []
        self._stored: dict[Edge, list[float]] = {}
        self._ahead: dict[Edge, list[float]] = {}

    def run(self, edges: Indices) -> Skeleton:
        """Decide `edges`, shape (edges, 2), lower node first."""
        for start in range(0, len(edges), _EDGES_PER_FIRST_BATCH):
            pairs = list(map(tuple, edges[start : start + _EDGES_PER_FIRST_BATCH].tolist()))
            for edge, result in zip(pairs, self._best(pairs, [[]] * len(pairs)), strict=True):
                self._store(edge, result)
        undecided = len(self._queue)
        while self._queue:
            self._step()
            self._measure.context.report("Removing edges", undecided - len(self._queue), undecided)
        return self._graph

    def _step(self) -> None:
        graph = self._graph
        _, x, y = self._queue[0]
        edge, stored = (x, y), self._stored[x, y]
        survives = _survives(stored)
        if survives and not self._holds(edge):
            self._work_ahead(edge)
        heapq.heappop(self._queue)
        graph.contributors.setdefault(edge, []).append(int(stored[NODE]))
        graph.contributions.setdefault(edge, []).append(stored[CONTRIBUTION])
        graph.terms[x, y] = graph.terms[y, x] = stored[:3]
        if survives:
            self._store(edge, self._ahead.pop(edge))
        else:
            graph.adjacent[x, y] = graph.adjacent[y, x] = False

    def _store(self, edge: Edge, result: list[float]) -> None:
        if result[NODE] != NO_NODE:
            self._stored[edge] = result
            heapq.heappush(self._queue, (-result[RANK], *edge))

    def _holds(self, edge: Edge) -> bool:
        if edge not in self._ahead:
            return False
        node, adjacent = int(self._ahead[edge][NODE]), self._graph.adjacent
        return (
            node == NO_NODE or self._any_node or adjacent[edge[0], node] or adjacent[edge[1], node]
        )

    def _work_ahead(self, needed: Edge) -> None:
        # The front of a heap's list is roughly its best entries, which is all that matters here.
        front = [(x, y) for _, x, y in self._queue[1:_LOOKAHEAD]]
        edges = [needed, *(e for e in front if e not in self._ahead and _survives(self._stored[e]))]
        given = [[*self._graph.contributors_of(*e), int(self._stored[e][NODE])] for e in edges]
        self._ahead.update(zip(edges, self._best(edges, given), strict=True))

    def _best(self, edges: list[Edge], given: list[list[int]]) -> list[list[float]]:
        ends, adjacent = np.array(edges), self._graph.adjacent
        candidates = adjacent[ends[:, 0]] | adjacent[ends[:, 1]] | self._any_node
        candidates[np.arange(len(ends))[:, None], ends] = False
        for row, nodes in enumerate(given):
            for node in nodes:
                candidates[row, node] = False
        self._narrow(ends, candidates)
        stage = "Ranking contributors"
        results = self._measure.assess(stage, ranking.BEST_CANDIDATE, ends, given, candidates)
        return results.tolist()  # type: ignore[no-any-return]


def _survives(result: list[float]) -> bool:
    return result[INFORMATION] - result[COMPLEXITY] > NEGLIGIBLE

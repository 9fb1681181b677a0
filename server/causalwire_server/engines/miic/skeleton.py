"""Remove the edges that other nodes explain away, most convincing explanation first."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.context import blocks
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.ranking import (
    COMPLEXITY,
    CONTRIBUTION,
    INFORMATION,
    NEGLIGIBLE,
    NODE,
    RANK,
    UNMEASURED,
)
from causalwire_server.engines.miic.table import NO_NODE
from causalwire_server.engines.problem import Flags, Floats, Indices

# Narrows the candidates, shape (edges, nodes), of some edges, shape (edges, 2), in place.
CandidateFilter = Callable[[Indices, Flags], None]

_LOOKAHEAD = 96
_CANDIDATES_PER_FIRST_BATCH = 2**23


def strength_of(terms: Floats) -> Floats:
    """The corrected information, before it is clipped at 0."""
    return terms[..., INFORMATION] - terms[..., COMPLEXITY]


@dataclass(frozen=True)
class Marginal:
    """The graph of the pairs that share any information.

    Attributes:
        adjacent: Shape (nodes, nodes), symmetric.
        terms: Shape (nodes, nodes, 3), symmetric: each pair's information, complexity and sample
            count.
    """

    adjacent: Flags
    terms: Floats

    @classmethod
    def of(cls, measure: Measure, measured: Flags, allowed: Flags) -> Self:
        """Only `allowed` pairs get an edge. Both masks are symmetric."""
        pairs = np.argwhere(np.triu(measured, 1))
        terms, (x, y) = np.zeros((*measured.shape, 3)), pairs.T
        terms[x, y] = terms[y, x] = measure.assess("Testing pairs", pairs)[:, :3]
        measure.pairwise = strength = strength_of(terms)
        strength[strength <= NEGLIGIBLE] = 0
        strength[~measured] = UNMEASURED
        return cls(allowed & (strength > 0), terms)


@dataclass(frozen=True)
class Skeleton:
    """An undirected graph, with the reasons for it.

    Attributes:
        adjacent: Shape (nodes, nodes), symmetric.
        edge_of: Shape (nodes, nodes), symmetric: each pair's row in the arrays below. The pairs
            without a marginal edge share the last, which is blank.
        contributors: Shape (edges + 1, most contributors), padded with `NO_NODE`. Those of a
            removed edge are its separating set.
        contributions: What each contributor took from the edge's corrected information.
        terms: Shape (edges + 1, 3): as in `Marginal`, given the contributors where there are any.
    """

    marginal: Marginal
    adjacent: Flags
    edge_of: NDArray[np.int32]
    contributors: NDArray[np.int32]
    contributions: Floats
    terms: Floats

    def contributors_of(self, x: Indices, y: Indices) -> Indices:
        return self.contributors[self.edge_of[x, y]]

    def terms_of(self, x: Indices, y: Indices) -> Floats:
        terms, edges = self.marginal.terms[x, y], self.edge_of[x, y]
        is_explained = self.contributors[edges, 0] != NO_NODE
        terms[is_explained] = self.terms[edges[is_explained]]
        return terms


class Search:
    """One pass from the marginal graph to the skeleton.

    Each edge has a best candidate, and the edge whose candidate ranks highest takes it as a
    contributor. If it survives that, its next candidate is sought in the graph as it then is.

    Every edge is bound to take its candidate sooner or later, so that is recorded at once, and only
    the consequences wait for their turn. Most edges fall at their first turn, and go in bulk. For
    the others, the next candidates are sought ahead and in parallel. Such a choice holds as long as
    it is still a candidate.
    """

    def __init__(
        self, measure: Measure, marginal: Marginal, any_node: bool, narrow: CandidateFilter
    ) -> None:
        self._measure, self._any_node, self._narrow = measure, any_node, narrow
        self._marginal, self._adjacent = marginal, marginal.adjacent.copy()
        self._ends = np.argwhere(np.triu(marginal.adjacent))
        rows = len(self._ends) + 1
        self._contributors = np.full((rows, 1), NO_NODE, np.int32)
        self._contributions, self._terms = np.zeros((rows, 1)), np.zeros((rows, 3))
        # Heaps of turns, each (-rank, edge, its number of contributors, whether it survives): all
        # those of edges that survive the first, and those that nobody has looked beyond.
        self._turns: list[tuple[float, int, int, bool]] = []
        self._unexplored: list[tuple[float, int, int, bool]] = []
        self._ahead: dict[int, list[float]] = {}

    def run(self) -> Skeleton:
        falling = self._take_first_candidates()
        x, y = self._ends[falling.imag.astype(int)].T
        adjacent, fallen, undecided = self._adjacent, 0, len(self._turns)
        while self._turns:
            key, edge, count, survives = heapq.heappop(self._turns)
            if not survives:
                first, second = self._ends[edge]
                adjacent[first, second] = adjacent[second, first] = False
                continue
            if (due := int(falling.searchsorted(complex(key, edge)))) > fallen:
                these, fallen = slice(fallen, due), due
                adjacent[x[these], y[these]] = adjacent[y[these], x[these]] = False
            if not self._holds(edge):
                self._look_ahead(edge)
                done = undecided - len(self._turns)
                self._measure.context.report("Removing edges", done, undecided)
            self._take_next_candidate(edge, count)
        adjacent[x, y] = adjacent[y, x] = False

        edge_of, (x, y) = np.full(adjacent.shape, -1, np.int32), self._ends.T
        edge_of[x, y] = edge_of[y, x] = np.arange(len(x))
        return Skeleton(
            self._marginal, adjacent, edge_of, self._contributors, self._contributions, self._terms
        )

    def _take_first_candidates(self) -> NDArray[np.complex128]:
        """Queue the survivors, and return the others' turns as -rank + edge * 1j, in order."""
        edges, ranks = np.arange(len(self._ends)), np.zeros(len(self._ends))
        for part in blocks(len(edges), _CANDIDATES_PER_FIRST_BATCH // len(self._adjacent)):
            results = self._best(self._ends[part])
            self._contributors[part, 0], ranks[part] = results[:, NODE], results[:, RANK]
            self._contributions[part, 0], self._terms[part] = (
                results[:, CONTRIBUTION],
                results[:, :3],
            )
        has_turn, survives = ranks > 0, strength_of(self._terms[:-1]) > NEGLIGIBLE
        self._turns = sorted(
            (-ranks.item(edge), edge, 1, True) for edge in edges[has_turn & survives].tolist()
        )
        self._unexplored = self._turns.copy()
        falling = edges[has_turn & ~survives]
        return np.sort(-ranks[falling] + falling * 1j)

    def _take_next_candidate(self, edge: int, count: int) -> None:
        result = self._ahead.pop(edge)
        if result[NODE] == NO_NODE:
            return
        if count == self._contributors.shape[1]:
            one_more = (0, 0), (0, 1)
            self._contributors = np.pad(self._contributors, one_more, constant_values=NO_NODE)
            self._contributions = np.pad(self._contributions, one_more)
        self._contributors[edge, count] = result[NODE]
        self._contributions[edge, count], self._terms[edge] = result[CONTRIBUTION], result[:3]
        survives = result[INFORMATION] - result[COMPLEXITY] > NEGLIGIBLE
        turn = -result[RANK], edge, count + 1, survives
        heapq.heappush(self._turns, turn)
        if survives:
            heapq.heappush(self._unexplored, turn)

    def _holds(self, edge: int) -> bool:
        if edge not in self._ahead:
            return False
        node, (x, y) = int(self._ahead[edge][NODE]), self._ends[edge].tolist()
        adjacent = self._adjacent
        return node == NO_NODE or self._any_node or adjacent[x, node] or adjacent[y, node]

    def _look_ahead(self, needed: int) -> None:
        count = min(_LOOKAHEAD, len(self._unexplored))
        # If it was never explored, it is the first of them.
        edges = [needed] * (needed in self._ahead)
        edges += [heapq.heappop(self._unexplored)[1] for _ in range(count)]
        results = self._best(np.hstack([self._ends[edges], self._contributors[edges]]))
        self._ahead.update(zip(edges, results.tolist(), strict=True))

    def _best(self, nodes: Indices) -> Floats:
        """`nodes` are each edge's ends and contributors."""
        candidates = self._adjacent[nodes[:, 0]]
        candidates |= self._any_node or self._adjacent[nodes[:, 1]]
        taken = np.where(nodes == NO_NODE, nodes[:, :1], nodes)
        candidates[np.arange(len(nodes))[:, None], taken] = False
        self._narrow(nodes[:, :2], candidates)
        return self._measure.assess("Ranking contributors", nodes, candidates=candidates)

"""The steps of MIIC in order: skeleton, confidence cut, orientation, and their repetition."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, logsumexp

from causalwire.options import MIIC
from causalwire_server.engines.context import blocks
from causalwire_server.engines.miic import ranking
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.nodes import Nodes
from causalwire_server.engines.miic.orientation import orient, unshielded_triples
from causalwire_server.engines.miic.skeleton import (
    CandidateFilter,
    Marginal,
    Search,
    Skeleton,
    strength_of,
)
from causalwire_server.engines.miic.table import NO_NODE
from causalwire_server.engines.problem import Flags, Floats, Indices

MOST_ROUNDS = 100
_TRIPLES_PER_BATCH = 2**18
_SMALL_TABLE, _SPARSE_SHUFFLES, _SPARSE_DEVIATIONS = 100, 20, 4


@dataclass(frozen=True)
class Learnt:
    """A graph over the nodes. Matrices have shape (nodes, nodes).

    Attributes:
        heads: The log odds of a head at the second node.
        is_head: Where they are high enough for one.
        triples, three_point, conflicts: The unshielded triples, as `orient` has them.
        randomisation_ratio: Where the confidence cut was made.
        cycle_share: With consistency, the share of the recurring graphs that have each edge.
        recurred: False if consistency gave up before a graph recurred.
    """

    skeleton: Skeleton
    heads: Floats
    is_head: Flags
    triples: Indices
    three_point: Floats
    conflicts: Flags
    randomisation_ratio: Floats | None
    cycle_share: Floats | None = None
    recurred: bool = True


class Learner:
    def __init__(self, measure: Measure, nodes: Nodes, settings: MIIC, seed: int) -> None:
        self._measure, self._nodes, self._settings, self._seed = measure, nodes, settings, seed
        # Rankings may need any pair, but a binned one is too costly to measure in advance.
        everything = ~np.eye(len(nodes.variable), dtype=bool)
        measured = nodes.testable if measure.table.is_continuous.any() else everything
        self._marginal = Marginal.of(measure, measured, nodes.testable)
        self.by_chance = self._drop_chance_links()

    def _drop_chance_links(self) -> int:
        """The NML charge is too low where most cells are empty, so shuffles judge those pairs."""
        table, graph = self._measure.table, self._marginal
        levels = np.where(table.is_continuous, 0, table.level_counts)
        is_sparse = np.outer(levels, levels) > np.maximum(
            graph.terms[..., ranking.SAMPLE_COUNT], _SMALL_TABLE
        )
        x, y = np.nonzero(np.triu(graph.adjacent & is_sparse))
        if not x.size:
            return 0
        shuffled = self._shuffled_strengths(x, y, _SPARSE_SHUFFLES)
        bar = shuffled.mean(axis=0) + _SPARSE_DEVIATIONS * shuffled.std(axis=0)
        by_chance = strength_of(graph.terms[x, y]) < bar
        x, y = x[by_chance], y[by_chance]
        graph.adjacent[x, y] = graph.adjacent[y, x] = False
        return len(x)

    def learn(self) -> Learnt:
        if self._settings.consistency == "none":
            return self._round(self._nodes.narrow)
        rounds: list[Learnt] = []
        seen: dict[bytes, int] = {}
        adjacent, is_head = self._marginal.adjacent, np.zeros_like(self._marginal.adjacent)
        while len(rounds) < MOST_ROUNDS:
            rounds.append(self._round(self._consistent_with(adjacent, is_head)))
            adjacent, is_head = rounds[-1].skeleton.adjacent, rounds[-1].is_head
            first = seen.setdefault(np.packbits([adjacent, is_head]).tobytes(), len(rounds))
            if first < len(rounds):
                return _union(rounds[first:])
        return replace(_union(rounds), recurred=False)

    def _consistent_with(self, adjacent: Flags, is_head: Flags) -> CandidateFilter:
        # Imported late: networkx is slow to load, and nothing else needs it.
        from causalwire_server.engines.miic.consistency import ConsistentCandidates

        settings = self._settings
        by_orientation = settings.consistency == "orientation" and settings.latent != "full"
        consistent = ConsistentCandidates(
            adjacent, is_head & ~is_head.T if by_orientation else None
        )

        def narrow(ends: Indices, candidates: Flags) -> None:
            self._nodes.narrow(ends, candidates)
            consistent.narrow(ends, candidates)

        return narrow

    def _round(self, narrow: CandidateFilter) -> Learnt:
        settings, nodes = self._settings, self._nodes
        search = Search(
            self._measure, self._marginal, settings.latent == "full" or nodes.is_temporal, narrow
        )
        skeleton = search.run()
        ratio = self._randomisation_ratio(skeleton) if settings.shuffles else None
        if ratio is not None:
            skeleton.adjacent[ratio > settings.cut_threshold] = False

        triples, copies = self._triples(skeleton.adjacent)
        three_point = self._three_point(skeleton, triples)
        latent = settings.latent != "none"
        oriented = orient(
            triples,
            three_point,
            nodes.fixed,
            latent=latent,
            propagate=settings.propagate,
            copies=copies,
        )
        heads = np.where(skeleton.adjacent, oriented.heads, 0)
        is_head = heads > -np.log(settings.orientation_threshold)
        return Learnt(
            skeleton,
            heads,
            is_head,
            triples,
            three_point,
            oriented.conflicts,
            ratio,
        )

    def _triples(self, adjacent: Flags) -> tuple[Indices, Indices | None]:
        """The unshielded triples, and in time series which ends are shifted copies."""
        nodes = self._nodes
        if not self._settings.orient:
            return np.zeros((0, 3), np.int64), None
        if not nodes.is_temporal:
            return unshielded_triples(adjacent), None
        copies = nodes.copies()
        if self._settings.latent != "none":
            adjacent = np.isin(copies, copies[adjacent])
        triples = unshielded_triples(adjacent)
        return triples[nodes.lag[triples[:, ::2]].min(axis=1, initial=1) == 0], np.where(
            adjacent, copies, -1
        )

    def _three_point(self, skeleton: Skeleton, triples: Indices) -> Floats:
        three_point = np.empty(len(triples))
        for part in blocks(len(triples), _TRIPLES_PER_BATCH):
            x, middles, y = triples[part].T
            given = skeleton.contributors_of(x, y)
            # The middle node is no contributor here, and those after it move up.
            is_past = np.cumsum(given == middles[:, None], axis=1) > 0
            following = np.column_stack([given[:, 1:], np.full(len(x), NO_NODE)])
            nodes = np.column_stack([x, y, np.where(is_past, following, given)])
            results = self._measure.assess("Orienting", nodes, middles=middles)
            three_point[part] = results[:, ranking.CONTRIBUTION]
        return three_point

    def _randomisation_ratio(self, skeleton: Skeleton) -> Floats:
        """exp(-I') of each edge, over its mean when one end's rows are shuffled."""
        x, y = np.nonzero(np.triu(skeleton.adjacent))
        shuffled = self._shuffled_strengths(x, y, self._settings.shuffles).clip(0)
        ratio = np.ones(skeleton.adjacent.shape)
        by_chance = logsumexp(-shuffled, axis=0) - np.log(len(shuffled))
        strength = strength_of(skeleton.terms_of(x, y))
        ratio[x, y] = ratio[y, x] = np.exp(np.minimum(-strength - by_chance, 700))
        return ratio

    def _shuffled_strengths(self, x: Indices, y: Indices, shuffles: int) -> Floats:
        """Shape (shuffles, pairs)."""
        table, rng = self._measure.table, np.random.default_rng(self._seed)
        count, row_count = table.codes.shape
        twice = np.tile(np.arange(count), 2)
        shuffled = np.empty((shuffles, len(x)))
        for number, strengths in enumerate(shuffled):
            self._measure.context.report("Shuffling", number, len(shuffled))
            codes = np.vstack([table.codes, table.codes.take(rng.permutation(row_count), axis=1)])
            both = replace(
                table,
                codes=codes,
                level_counts=table.level_counts[twice],
                is_continuous=table.is_continuous[twice],
            )
            measure = Measure(both, self._measure.use_mdl, self._measure.context)
            strengths[:] = measure.strengths("Shuffling", x + count, y)
        return shuffled


def _union(cycle: list[Learnt]) -> Learnt:
    """Every edge of a cycle of graphs, with a head only where all of them have it."""
    last = cycle[-1]
    present = np.array([learnt.skeleton.adjacent for learnt in cycle])
    heads = np.array([learnt.heads for learnt in cycle])
    is_head = np.logical_and.reduce([learnt.is_head for learnt in cycle])
    mean_probability = np.mean(expit(heads), axis=0).clip(1e-300, 1 - 1e-16)
    return replace(
        last,
        skeleton=replace(last.skeleton, adjacent=np.count_nonzero(present, axis=0) > 0),
        heads=np.where((heads == last.heads).all(axis=0), last.heads, logit(mean_probability)),
        is_head=is_head,
        cycle_share=present.mean(axis=0),
    )

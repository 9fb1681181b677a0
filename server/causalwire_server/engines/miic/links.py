"""What was learnt, as rows of the edge table and of the further tables."""

from dataclasses import replace
from itertools import chain
from sys import intern
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from causalwire.graph import BIDIRECTED, DIRECTED, EDGE_KINDS, UNDIRECTED, Columns
from causalwire.options import MIIC
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.miic.learning import Learnt
from causalwire_server.engines.miic.nodes import Nodes
from causalwire_server.engines.miic.ranking import COMPLEXITY, INFORMATION, SAMPLE_COUNT
from causalwire_server.engines.miic.signs import partial_correlations
from causalwire_server.engines.miic.skeleton import Skeleton, strength_of
from causalwire_server.engines.miic.table import NO_NODE, Table
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem

Texts = NDArray[np.object_]

# Links with this many nats count towards the density of the graph, and a link that was removed is
# taken to have as many against it.
_CLEAR_EVIDENCE = 3.0
_CELLS_PER_BLOCK = 2**19
_CAUSES = np.array(["putative", "genuine"], object)


def ends_of(problem: Problem, nodes: Nodes, learnt: Learnt) -> tuple[Indices, Indices]:
    """The source and the target of each testable pair."""
    x, y = np.nonzero(np.triu(nodes.testable))
    may_be_source, may_be_target = np.zeros((2, len(problem.names)), bool)
    may_be_source[problem.sources] = may_be_target[problem.targets] = True
    points_back = learnt.is_head[y, x] & ~learnt.is_head[x, y]
    out_of_scope = ~(may_be_source[nodes.variable[x]] & may_be_target[nodes.variable[y]])
    turned = (nodes.lag[y] > 0) | points_back | out_of_scope
    return np.where(turned, y, x), np.where(turned, x, y)


def describe(
    ends: tuple[Indices, Indices],
    nodes: Nodes,
    names: list[str],
    table: Table,
    is_ordered: Flags,
    learnt: Learnt,
    settings: MIIC,
) -> Columns:
    """One row for each pair of nodes, with `score` its corrected information if it was kept."""
    source, target = ends
    skeleton = learnt.skeleton
    kept, terms = skeleton.adjacent[ends], skeleton.terms_of(*ends)
    strength, information = strength_of(terms), skeleton.marginal.terms[*ends, INFORMATION]
    alone = np.maximum(information - skeleton.marginal.terms[*ends, COMPLEXITY], 0)
    at_target, at_source = learnt.is_head[ends], learnt.is_head[target, source]
    kind = np.select(
        [at_target & at_source, at_target | (nodes.lag[source] > 0)],
        [BIDIRECTED, DIRECTED],
        UNDIRECTED,
    ).astype(np.int8)

    sign, correlation = np.zeros(len(kept), np.int8), np.zeros(len(kept))
    pairs = np.column_stack([source[kept], target[kept]])
    given = skeleton.contributors_of(*pairs.T)
    sign[kept], correlation[kept] = _signs(table, is_ordered, pairs, given)
    contributors, contributions = _explanations(skeleton, skeleton.edge_of[ends], alone, names)

    cause = _blanks(len(kept))
    if settings.latent != "none" and not settings.propagate:
        arrows = np.flatnonzero(kind == DIRECTED)
        at_tail = learnt.heads[target[arrows], source[arrows]]
        cause[arrows] = _CAUSES[(at_tail < np.log(settings.orientation_threshold)).astype(int)]
    optional = {
        "randomisation_ratio": learnt.randomisation_ratio,
        "cycle_share": learnt.cycle_share,
    }
    return {
        "kind": kind,
        "lag": nodes.lag.astype(np.int32)[source],
        "sign": sign,
        "weight": _weight(strength, terms[:, SAMPLE_COUNT], table),
        # Removed pairs rank below all edges, and by what they shared before they were explained.
        "score": np.where(kept, np.maximum(strength, 0), np.minimum(strength, 0) - 1 / (1 + alone)),
        "selected": kept,
        "information": information,
        "conditional_information": terms[:, INFORMATION],
        "complexity": terms[:, COMPLEXITY],
        "corrected_information": np.maximum(strength, 0),
        "sample_count": terms[:, SAMPLE_COUNT].astype(np.int32),
        "contributors": contributors,
        "contributions": contributions,
        "partial_correlation": correlation,
        "head_at_source": expit(learnt.heads[target, source]),
        "head_at_target": expit(learnt.heads[ends]),
        "cause": cause,
        **{name: matrix[ends] for name, matrix in optional.items() if matrix is not None},
    }


def _blanks(count: int) -> Texts:
    return np.array([""], object).repeat(count)


def _explanations(
    skeleton: Skeleton, edges: Indices, alone: Floats, names: list[str]
) -> tuple[Texts, Texts]:
    """The names of some edges' contributors, and their shares of the information `alone`.

    Most have one contributor, with a share of 1. Those refer to the same few strings.
    """
    named, shared = _blanks(len(edges)), _blanks(len(edges))
    rows = np.arange(len(edges))
    for place in range(skeleton.contributors.shape[1]):
        rows = rows[skeleton.contributors[edges[rows], place] != NO_NODE]
        shares = skeleton.contributions[edges[rows], place] / alone[rows]
        distinct, share_of = np.unique(shares, return_inverse=True)
        by_share = np.array([intern(f"{share:.3g}") for share in distinct.tolist()], object)
        name = np.array(names, object)[skeleton.contributors[edges[rows], place]]
        for texts, text in ((named, name), (shared, by_share[share_of])):
            texts[rows] = texts[rows] + ", " + text if place else text
    return named, shared


def describe_restored(
    links: Columns,
    restored: Flags,
    ends: tuple[Indices, Indices],
    table: Table,
    is_ordered: Flags,
    learnt: Learnt,
) -> None:
    """Give the lagged links that were restored a direction and, given the other causes, a sign."""
    pairs, is_past = (
        np.column_stack(ends)[restored],
        np.isin(np.arange(len(is_ordered)), ends[0][links["lag"] > 0]),
    )
    is_cause = learnt.skeleton.adjacent[pairs[:, 1]] & is_past
    causes_first = np.argsort(~is_cause, kind="stable")
    given = np.where(np.take_along_axis(is_cause, causes_first, 1), causes_first, NO_NODE)
    links["sign"][restored], links["partial_correlation"][restored] = _signs(
        table, is_ordered, pairs, given
    )
    links["weight"][restored] = _weight(links["score"], links["sample_count"], table)[restored]
    links["kind"][restored], links["head_at_target"][restored] = DIRECTED, 1


def _signs(
    table: Table, is_ordered: Flags, pairs: Indices, given: Indices
) -> tuple[Indices, Floats]:
    found = partial_correlations(table, is_ordered, pairs, given)
    return np.where(np.isnan(found), 0, np.where(found < 0, -1, 1)), np.nan_to_num(found)


def _weight(strength: Floats, sample_count: Floats, table: Table) -> Floats:
    """The correlation of two normal variables that share as much information."""
    samples = np.maximum(sample_count * table.mean_weight, 1)
    result: Floats = np.sqrt(-np.expm1(-2 * np.maximum(strength, 0) / samples))
    return result


def confidence_of(score: Floats, kept: Flags) -> Floats:
    """Corrected information is a log Bayes factor, and the graph's own density gives the prior."""
    clear = np.count_nonzero(score > _CLEAR_EVIDENCE)
    prior_log_odds = min(np.log((clear + 0.5) / (len(score) - clear + 1)), 0)
    result: Floats = expit(score + prior_log_odds - _CLEAR_EVIDENCE * ~kept)
    return result


def by_variables(
    problem: Problem, sources: Indices, targets: Indices, links: Columns, context: Context
) -> tuple[Problem, Columns]:
    """Lay the links out by source and target, keeping the best where there are several lags.

    This empties `links`, so that few columns at a time are held twice.
    """
    cells = np.searchsorted(problem.sources, sources) * len(problem.targets)
    cells += np.searchsorted(problem.targets, targets)
    chosen, link_of = np.flatnonzero(sources != targets), np.full(problem.allowed.shape, -1)
    if links["lag"].any():
        chosen = chosen[np.lexsort((-links["score"][chosen], ~links["selected"][chosen]))]
        chosen = chosen[np.unique(cells[chosen], return_index=True)[1]]
    link_of.ravel()[cells[chosen]] = chosen
    del cells, chosen
    names = list(links)

    def lay_out(some: slice) -> list[NDArray[Any]]:
        return [links.pop(name).take(link_of) for name in names[some]]

    parts = blocks(len(names), _CELLS_PER_BLOCK // link_of.size)
    laid_out = context.map_here("Listing the pairs", lay_out, parts)
    columns = dict(zip(names, chain.from_iterable(laid_out), strict=True))
    return replace(problem, allowed=link_of >= 0), columns


def lagged_edges(
    names: tuple[str, ...], sources: Indices, targets: Indices, links: Columns, kept: Flags
) -> Columns:
    order = np.flatnonzero(kept)[np.argsort(-links["score"][kept], kind="stable")]
    named = np.array(names, object)
    rows = {"source": named[sources], "target": named[targets]} | links
    rows["kind"] = np.array(EDGE_KINDS, object)[links["kind"]]
    return {name: column[order] for name, column in rows.items()}


def triples(names: list[str], learnt: Learnt) -> Columns:
    x, middle, y = np.array(names, object)[learnt.triples.T]
    nodes = learnt.triples.T
    ends = {
        "head_at_x": (1, 0),
        "head_at_middle_from_x": (0, 1),
        "head_at_middle_from_y": (2, 1),
        "head_at_y": (1, 2),
    }
    return {
        "x": x,
        "middle": middle,
        "y": y,
        "three_point_information": learnt.three_point,
        **{name: expit(learnt.heads[nodes[a], nodes[b]]) for name, (a, b) in ends.items()},
        "conflict": learnt.conflicts,
    }

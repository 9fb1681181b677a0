"""What was learnt, as rows of the edge table and of the further tables."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from causalwire.graph import BIDIRECTED, DIRECTED, EDGE_KINDS, UNDIRECTED, Columns
from causalwire.options import MIIC
from causalwire_server.engines.miic.learning import Learnt
from causalwire_server.engines.miic.nodes import Nodes
from causalwire_server.engines.miic.ranking import COMPLEXITY, INFORMATION, SAMPLE_COUNT
from causalwire_server.engines.miic.signs import partial_correlations
from causalwire_server.engines.miic.skeleton import Skeleton
from causalwire_server.engines.miic.table import Table
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem

# Links with this many nats count towards the density of the graph, and a link that was removed is
# taken to have as many against it.
_CLEAR_EVIDENCE = 3.0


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
    marginal: Skeleton,
    learnt: Learnt,
    settings: MIIC,
) -> Columns:
    """One row for each pair of nodes, with `score` its corrected information if it was kept."""
    source, target = ends
    skeleton = learnt.skeleton
    kept, terms, strength = skeleton.adjacent[ends], skeleton.terms[ends], skeleton.strength[ends]
    alone = np.maximum(marginal.strength[ends], 0)
    at_target, at_source = learnt.is_head[ends], learnt.is_head[target, source]
    kind = np.select(
        [at_target & at_source, at_target | (nodes.lag[source] > 0)],
        [BIDIRECTED, DIRECTED],
        UNDIRECTED,
    )

    pairs = np.column_stack(ends)
    sign, correlation = np.zeros(len(pairs), np.int8), np.zeros(len(pairs))
    given = [skeleton.contributors_of(*pair) for pair in pairs[kept].tolist()]
    sign[kept], correlation[kept] = _signs(table, is_ordered, pairs[kept], given)

    contributors, contributions = np.full((2, len(pairs)), "", object)
    for row in np.flatnonzero(alone).tolist():
        edge = min(source[row], target[row]), max(source[row], target[row])
        contributors[row] = ", ".join(names[node] for node in skeleton.contributors.get(edge, ()))
        shares = (part / alone[row] for part in skeleton.contributions.get(edge, ()))
        contributions[row] = ", ".join(f"{share:.3g}" for share in shares)

    cause = np.full(len(pairs), "", object)
    if settings.latent != "none" and not settings.propagate:
        has_tail = learnt.heads[target, source] < np.log(settings.orientation_threshold)
        cause[kind == DIRECTED] = np.where(has_tail, "genuine", "putative")[kind == DIRECTED]
    optional = {
        "randomisation_ratio": learnt.randomisation_ratio,
        "cycle_share": learnt.cycle_share,
    }
    return {
        "kind": kind,
        "lag": nodes.lag[source],
        "sign": sign,
        "weight": _weight(strength, terms[:, SAMPLE_COUNT], table),
        # Removed pairs rank below all edges, and by what they shared before they were explained.
        "score": np.where(kept, np.maximum(strength, 0), np.minimum(strength, 0) - 1 / (1 + alone)),
        "selected": kept,
        "information": marginal.terms[ends][:, INFORMATION],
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
    given = [
        np.flatnonzero(learnt.skeleton.adjacent[target] & is_past).tolist()
        for target in pairs[:, 1]
    ]
    links["sign"][restored], links["partial_correlation"][restored] = _signs(
        table, is_ordered, pairs, given
    )
    links["weight"][restored] = _weight(links["score"], links["sample_count"], table)[restored]
    links["kind"][restored], links["head_at_target"][restored] = DIRECTED, 1


def _signs(
    table: Table, is_ordered: Flags, pairs: Indices, given: list[list[int]]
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
    problem: Problem, sources: Indices, targets: Indices, links: Columns
) -> tuple[Problem, Columns]:
    """Lay the links out by source and target, keeping the best where there are several lags."""
    rows, columns = (
        np.searchsorted(problem.sources, sources),
        np.searchsorted(problem.targets, targets),
    )
    ranked = np.lexsort((-links["score"], ~links["selected"]))
    ranked = ranked[sources[ranked] != targets[ranked]]
    _, first = np.unique((rows * len(problem.targets) + columns)[ranked], return_index=True)
    link_of = np.full(problem.allowed.shape, -1)
    link_of[rows[ranked[first]], columns[ranked[first]]] = ranked[first]
    return replace(problem, allowed=link_of >= 0), {
        name: cells[link_of] for name, cells in links.items()
    }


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

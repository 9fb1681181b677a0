"""From an engine's scores to the edge table that the caller asked for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.call import Job
from causalwire.graph import DIRECTED, EDGE_COLUMNS, Columns, Graph
from causalwire.notes import Note
from causalwire.options import MIIC, Consensus
from causalwire_server.engines.problem import Flags, Indices, Scores

_CANDIDATES_NAMED = 3


def to_graph(scores: Scores, job: Job, finding: str = "edge") -> Graph:
    """`finding` is what a selected row stands for, in the note on an empty result."""
    options, problem = job.options, scores.problem
    selected = problem.allowed & scores.columns["selected"]
    shown = problem.allowed if options.all_pairs or options.top else selected
    if options.candidates and shown is selected:
        shown = selected.copy()
        shown[_best_first(scores, problem.allowed & ~selected, options.candidates)] = True
    sources, targets = _best_first(scores, shown, options.top)

    position = {name: index for index, name in enumerate(job.dataset.variables)}
    in_dataset = np.array([position[name] for name in problem.names], np.int32)
    found: Columns = {
        "source": in_dataset[problem.sources][sources],
        "target": in_dataset[problem.targets][targets],
        "kind": np.full(len(sources), DIRECTED),
        **{name: column[sources, targets] for name, column in scores.columns.items()},
    }
    columns = {
        name: found.pop(name).astype(kind, copy=False) for name, kind in EDGE_COLUMNS.items()
    }

    columns |= {name: _widened(column) for name, column in found.items()}

    notes = list(problem.notes)
    if not selected.any():
        notes.append(_why_empty(scores, finding))
    tables = {
        name: {heading: _widened(column) for heading, column in table.items()}
        for name, table in scores.tables.items()
    }
    return Graph(job.dataset.variables, columns, notes, scores.engine, options, tables=tables)


def _widened(column: NDArray[Any]) -> NDArray[Any]:
    """In the type that the wire gives it, so that embedded and remote graphs are alike."""
    return column.astype({"f": np.float64, "i": np.int32}.get(column.dtype.kind, column.dtype))


def _best_first(scores: Scores, among: Flags, most: int | None) -> tuple[Indices, Indices]:
    """Rank pairs by score. Ties go by name, so that the order of the columns cannot matter."""
    score, problem = scores.columns["score"], scores.problem
    if most is not None and most < np.count_nonzero(among):
        candidates = score[among]
        candidates.partition(-most)
        among = among & (score >= candidates[-most])
    sources, targets = np.nonzero(among)
    keys = -score[sources, targets]
    order = np.argsort(keys)
    if (np.diff(keys[order]) == 0).any():
        rank = np.argsort(np.argsort(problem.names))
        order = np.lexsort((rank[problem.targets][targets], rank[problem.sources][sources], keys))
    return sources[order[:most]], targets[order[:most]]


def _why_empty(scores: Scores, finding: str) -> Note:
    problem = scores.problem
    candidates = ", ".join(
        f"{problem.names[problem.sources[source]]!r} -> {problem.names[problem.targets[target]]!r} "
        f"(confidence {scores.columns['confidence'][source, target]:.2f})"
        for source, target in zip(
            *_best_first(scores, problem.allowed, _CANDIDATES_NAMED), strict=True
        )
    )
    bar = f"for a false discovery rate of {problem.fdr:g}"
    if isinstance(scores.engine, Consensus):
        bar = "for a majority of the engines"
    elif isinstance(scores.engine, MIIC) and not scores.engine.temporal:
        bar = "to outweigh its complexity"
    return Note(
        "NO_EDGES",
        f"No {finding} is selected: the evidence is too weak {bar}. The best candidates are "
        f"{candidates}. Use top or all_pairs to see more.",
    )

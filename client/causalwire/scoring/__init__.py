"""Compare a network with the true one."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from causalwire import checks
from causalwire.errors import InvalidInput
from causalwire.graph import Graph
from causalwire.notes import Note, counted, listing
from causalwire.scoring.curves import areas
from causalwire.scoring.networks import Network, claims, opened, pairs


@dataclass(frozen=True)
class Scores:
    """How well a network matches the truth. The seven rates lie from 0 to 1.

    With nothing selected, `precision` and `fdr` are both 0. With no false pair, `auroc` is 0.5.
    """

    precision: float
    recall: float
    fdr: float
    f1: float
    accuracy: float
    aupr: float
    auroc: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    notes: tuple[Note, ...] = ()

    def as_dict(self) -> dict[str, float]:
        """The rates and counts by name."""
        return {name: value for name, value in vars(self).items() if name != "notes"}


def score(
    edges: Network,
    truth: Network,
    *,
    regulators: Iterable[str] | None = None,
    directed: bool = True,
    encoding: str = "utf-8",
) -> Scores:
    """Score edges against the truth, over all ordered pairs of different variables.

    Args:
        edges: A Graph, a DataFrame, a file or a list of pairs. `selected` gives the counts and
            `score` the two areas, in which unlisted pairs are tied last.
        truth: The same forms. A pair is true if it is listed, unless its third column is 0.
        regulators: Count only pairs with one of these sources. Default: a Graph's own regulators.
        directed: False compares unordered pairs.
        encoding: The files' text encoding.

    Raises:
        InvalidInput: The two share no names, or no true edge is among the pairs that count.
    """
    network = opened(edges, encoding)
    found_rows, true_rows = claims(network), claims(opened(truth, encoding))
    notes: list[Note] = []
    sources, targets = _scope(network, found_rows, true_rows, regulators, notes)
    found = _within(pairs(found_rows, directed), sources, targets, directed)
    all_true = pairs(true_rows[true_rows["selected"]], directed)
    true = _within(all_true, sources, targets, directed)
    if true.empty:
        raise InvalidInput(
            "The truth has no edge among the pairs that are scored, so recall has no meaning. "
            "Check the truth and the regulators.",
            "EMPTY_TRUTH",
        )
    shared_count = len(sources & targets)
    pair_count = len(sources) * len(targets) - shared_count
    if not directed:
        pair_count -= shared_count * (shared_count - 1) // 2
    if left_out := len(all_true) - len(true):
        text = f"Left out {counted(left_out, 'true edge')} outside the variables that are scored."
        notes.append(Note("TRUTH_RESTRICTED", text))
    if directed and (found_rows["kind"] != "directed").any():
        text = "An undirected edge counts in both directions, and a bidirected one in neither."
        notes.append(Note("UNDIRECTED_EDGES", text))
    if len(found) < pair_count:
        text = (
            f"Only {len(found):,} of {counted(pair_count, 'pair')} are listed, so AUPR and AUROC "
            "are partial: the rest are tied last. Infer with all_pairs (--all-pairs) to rank all."
        )
        notes.append(Note("PARTIAL_RANKING", text))
    return _measure(found, true, pair_count, notes)


def _scope(
    network: Graph | pd.DataFrame,
    found_rows: pd.DataFrame,
    true_rows: pd.DataFrame,
    regulators: Iterable[str] | None,
    notes: list[Note],
) -> tuple[set[str], set[str]]:
    """The variables that count as sources, and those that count as targets."""
    true_names = {*true_rows["source"], *true_rows["target"]}
    if isinstance(network, Graph):
        found_names = variables = set(network.variables)
        sources = set(network.options.regulators or variables)
        targets = set(network.options.targets or variables)
    else:
        found_names = {*found_rows["source"], *found_rows["target"]}
        sources = targets = variables = found_names | true_names
    if found_names and true_names and not found_names & true_names:
        raise InvalidInput(
            f"The edges name {listing(sorted(found_names), most=4)}, and the truth names "
            f"{listing(sorted(true_names), most=4)}. Use the same names, in the same case.",
            "NO_SHARED_NAMES",
        )
    if unknown := sorted(found_names - true_names):
        text = f"The truth never names {listing(unknown)}, so any edge of theirs counts as false."
        notes.append(Note("NAMES_NOT_IN_TRUTH", text))
    if regulators is not None:
        sources = variables & set(checks.names("regulators", regulators))
    if sources != variables or targets != variables:
        text = (
            f"Scored {counted(len(sources), 'source')} against {counted(len(targets), 'target')}."
        )
        notes.append(Note("PAIRS_RESTRICTED", text))
    return sources, targets


def _within(
    table: pd.DataFrame, sources: set[str], targets: set[str], directed: bool
) -> pd.DataFrame:
    def runs(start: str, end: str) -> pd.Series[bool]:
        ends = table.index.to_frame()
        return ends[start].isin(sources) & ends[end].isin(targets)

    forward = runs("source", "target")
    return table[forward if directed else forward | runs("target", "source")]


def _measure(found: pd.DataFrame, true: pd.DataFrame, pair_count: int, notes: list[Note]) -> Scores:
    is_true = found.index.isin(true.index)
    selected = found["selected"].to_numpy(bool)
    selected_count, hits = int(selected.sum()), int((selected & is_true).sum())
    false_alarms, misses = selected_count - hits, len(true) - hits
    aupr, auroc = areas(found["score"].to_numpy(float), is_true, len(true), pair_count)
    return Scores(
        precision=hits / max(selected_count, 1),
        recall=hits / len(true),
        fdr=false_alarms / max(selected_count, 1),
        f1=2 * hits / (selected_count + len(true)),
        accuracy=1 - (false_alarms + misses) / pair_count,
        aupr=aupr,
        auroc=auroc,
        true_positives=hits,
        false_positives=false_alarms,
        false_negatives=misses,
        true_negatives=pair_count - selected_count - misses,
        notes=tuple(notes),
    )

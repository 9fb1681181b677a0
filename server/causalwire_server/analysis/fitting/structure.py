"""What is to be fitted: each target's parents, and the data to fit them to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalwire.model import Input, Steps
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.problem import Floats, Indices, Problem, Scores

_TARGETS_PER_BLOCK = 50


class Parent(NamedTuple):
    input: Input
    sign: int


@dataclass(frozen=True)
class Structure:
    """The selected graph, with the data.

    Attributes:
        problem: The variables that the engine kept, on all the caller's rows.
        parents: Those of each target, strongest first.
        lags: How far back a target's own past may reach.
        steps: The intervals that count as one step.
        history: The number of unbroken steps that lead up to each row.
    """

    problem: Problem
    parents: dict[str, list[Parent]]
    lags: int
    steps: Steps | None
    history: Indices

    @property
    def used(self) -> set[str]:
        sources = {parent.input.variable for each in self.parents.values() for parent in each}
        return sources | self.parents.keys()

    def own_past(self, target: str) -> list[Input]:
        """The target's lags that the series are long enough to show, and at least the first."""
        deepest = int(np.clip(self.history.max(), 1, self.lags))
        return [Input(target, lag) for lag in range(1, deepest + 1)]

    def fit_each[Fit](self, fit: Callable[[str], Fit], context: Context) -> dict[str, Fit]:
        targets = list(self.parents)

        def fit_block(block: slice) -> Sequence[Fit]:
            return [fit(target) for target in targets[block]]

        fits = context.map_here(
            "Fitting parameters", fit_block, blocks(len(targets), _TARGETS_PER_BLOCK)
        )
        return dict(zip(targets, (each for block in fits for each in block), strict=True))


def selected_parents(scores: Scores) -> dict[str, list[Parent]]:
    """Each selected source at its strongest lag, and at any other that is more likely than not."""
    problem, columns = scores.problem, scores.columns
    by_lag: list[Floats] = []
    while (name := f"lag_{len(by_lag) + 1}_probability") in columns:
        by_lag.append(columns[name])
    parents: dict[str, list[Parent]] = {problem.names[target]: [] for target in problem.targets}
    pairs = np.nonzero(problem.allowed & columns["selected"])
    for edge in np.argsort(-columns["score"][pairs], kind="stable"):
        source, target = pair = pairs[0][edge], pairs[1][edge]
        likely = {lag for lag, probability in enumerate(by_lag, 1) if probability[pair] > 0.5}
        parents[problem.names[problem.targets[target]]] += [
            Parent(Input(problem.names[problem.sources[source]], lag), int(columns["sign"][pair]))
            for lag in sorted(likely | {int(columns["lag"][pair])})
        ]
    return parents

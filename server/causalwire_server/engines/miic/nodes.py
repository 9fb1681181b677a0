"""The nodes of the graph, and what is known of their edges before the data are seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causalwire.options import MIIC
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem


@dataclass(frozen=True)
class Nodes:
    """One node for each variable or, in time series, for each variable at each lag.

    Attributes:
        variable: Each node's.
        lag: Each node's, in steps. The nodes at lag 0 come first, in the order of the variables.
        is_contextual, is_consequence: By node.
        testable: Shape (nodes, nodes), symmetric: the pairs that may have an edge.
        fixed: Shape (nodes, nodes): the prior log odds of a head at the second node.
    """

    variable: Indices
    lag: Indices
    is_contextual: Flags
    is_consequence: Flags
    testable: Flags
    fixed: Floats

    @classmethod
    def of(cls, problem: Problem, settings: MIIC, lags: Indices) -> Self:
        """`lags` is empty for independent samples."""
        contextual = problem.among(settings.contextual)
        count, changing = len(contextual), np.flatnonzero(~contextual)
        variable = np.concatenate([np.arange(count), np.tile(changing, len(lags))])
        lag = np.concatenate([np.zeros(count, int), lags.repeat(len(changing))])
        is_contextual = contextual[variable]
        is_consequence = problem.among(settings.consequences)[variable]

        in_scope, may_drive = np.zeros((2, count, count), bool)
        in_scope[np.ix_(problem.sources, problem.targets)] = True
        may_drive[np.ix_(problem.sources, problem.targets)] = problem.allowed
        forbidden = (in_scope & ~may_drive)[variable][:, variable]
        may_drive = may_drive[variable][:, variable]
        may_drive &= ~is_contextual & ~is_consequence[:, None]

        # Within a step the data may not show the direction, so one forbidden pair excludes both.
        at_once = np.outer(lag == 0, lag == 0) & ~(forbidden | forbidden.T) & may_drive
        lagged = np.outer(lag > 0, lag == 0) & (may_drive | (variable[:, None] == variable))
        testable = at_once | at_once.T | lagged | lagged.T
        np.fill_diagonal(testable, False)

        age = np.where(is_contextual & (len(lags) > 0), np.inf, lag)
        is_later = age[:, None] > age
        only_this_way = at_once & ~at_once.T
        fixed = np.where(is_later | only_this_way | is_consequence, np.inf, 0)
        if settings.latent == "none":
            fixed[(is_later | only_this_way).T] = -np.inf
        fixed[:, is_contextual] = -np.inf
        return cls(variable, lag, is_contextual, is_consequence, testable, fixed)

    @property
    def is_temporal(self) -> bool:
        return bool(self.lag.any())

    def columns(self, values: Floats, rows: Indices) -> Floats:
        """Shape (nodes, rows)."""
        result: Floats = values[rows - self.lag[:, None], self.variable[:, None]]
        return result

    def names(self, problem: Problem) -> list[str]:
        return [
            f"{problem.names[variable]}[t-{lag}]" if lag else problem.names[variable]
            for variable, lag in zip(self.variable, self.lag, strict=True)
        ]

    def narrow(self, ends: Indices, candidates: Flags) -> None:
        """Rule out the nodes that can never contribute to some edges."""
        candidates &= ~self.is_consequence
        if self.is_temporal and self.is_contextual.any():
            # A variable's own past would explain away whatever its context does to it.
            for own, other in (ends.T, ends.T[::-1]):
                is_copy = self.variable[own, None] == self.variable
                candidates &= ~(self.is_contextual[other, None] & is_copy)

    def copies(self) -> Indices:
        """Shape (nodes, nodes): equal for ordered pairs that differ only by a shift in time."""
        count, span = self.variable.max() + 1, 2 * self.lag.max() + 1
        pair = self.variable[:, None] * count + self.variable
        ids: Indices = pair * span + (self.lag[:, None] - self.lag) % span
        return ids

"""What an engine is given, and what it gives back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from causalwire.dataset import Categories
from causalwire.errors import InvalidInput
from causalwire.graph import Columns
from causalwire.notes import Note, listing
from causalwire.options import Engine

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Problem:
    """Samples, and the pairs of variables to score.

    Attributes:
        values: Shape (rows, variables), sorted by series and time. NaN is missing.
        names: The variables' names.
        categories: The levels of each categorical variable, by name.
        times: Each row's time, or None where rows are consecutive steps.
        series: Each row's series.
        sources: The variables that may drive others, ascending.
        targets: The variables that may be driven, ascending.
        allowed: Shape (sources, targets): the pairs to score.
        fdr: The false discovery rate at which to select edges.
        seed: The only source of randomness.
        weights: Each row's, for the engines that take them.
        notes: What has been done to the data so far.
    """

    values: Floats
    names: tuple[str, ...]
    categories: Mapping[str, Categories]
    times: Floats | None
    series: Indices
    sources: Indices
    targets: Indices
    allowed: Flags
    fdr: float
    seed: int
    weights: Floats | None = None
    notes: tuple[Note, ...] = ()

    @cached_property
    def is_source(self) -> Flags:
        flags = np.zeros(len(self.names), bool)
        flags[self.sources] = True
        return flags

    def listing(self, variables: Flags | Indices) -> str:
        """Name some variables for a message."""
        return listing(self.names[index] for index in np.arange(len(self.names))[variables])

    def among(self, names: Iterable[str] | None) -> Flags:
        """Which variables bear one of some names."""
        wanted = set(names or ())
        return np.array([name in wanted for name in self.names])

    def noting(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *notes)) if notes else self

    def keeping(self, kept: Flags) -> Self:
        """The same problem on some of the variables."""
        if kept.all():
            return self
        new_index = np.cumsum(kept) - 1
        kept_sources, kept_targets = kept[self.sources], kept[self.targets]
        return replace(
            self,
            values=self.values[:, kept],
            names=tuple(name for name, keep in zip(self.names, kept, strict=True) if keep),
            sources=new_index[self.sources[kept_sources]],
            targets=new_index[self.targets[kept_targets]],
            allowed=self.allowed[np.ix_(kept_sources, kept_targets)],
        )

    def on_rows(self, rows: Flags | Indices | slice) -> Self:
        """The same problem on some of the rows."""
        times, weights = (
            None if each is None else each[rows] for each in (self.times, self.weights)
        )
        values, series = self.values[rows], self.series[rows]
        return replace(self, values=values, series=series, times=times, weights=weights)

    def by_name(self) -> Self:
        """With the variables in order of name, so that their given order cannot steer a sampler."""
        order = np.argsort(self.names)
        new_index = np.argsort(order)
        sources, targets = new_index[self.sources], new_index[self.targets]
        return replace(
            self,
            values=self.values.take(order, axis=1),
            names=tuple(self.names[index] for index in order),
            sources=np.sort(sources),
            targets=np.sort(targets),
            allowed=self.allowed[np.argsort(sources)].take(np.argsort(targets), axis=1),
        )

    def setting_aside(self, variables: Flags, code: str, because: str) -> Self:
        """Drop some variables with a note, or refuse if that leaves nothing to score."""
        if not variables.any():
            return self
        text = f"Set aside {self.listing(variables)}: {because}."
        rest = self.keeping(~variables)
        if not rest.allowed.any():
            raise InvalidInput(
                f"{text} No pair is left to score; give at least two variables that can be used.",
                "TOO_FEW_VARIABLES",
            )
        return rest.noting(Note(code, text))


@dataclass(frozen=True)
class Scores:
    """An engine's verdict on every allowed pair.

    Attributes:
        problem: The problem as the engine finally took it, with all its notes.
        engine: The engine's settings, with those chosen from the data filled in.
        columns: The edge table's columns, each of shape (sources, targets): `lag`, `sign`,
            `weight`, `score`, `confidence`, `selected`, and then the engine's own. Without a
            `kind`, all edges are directed.
        tables: The engine's further outputs.
    """

    problem: Problem
    engine: Engine
    columns: Columns
    tables: dict[str, Columns] = field(default_factory=dict)

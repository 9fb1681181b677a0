"""The parameters of discrete models and F-models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire.model.past import Floats, Input, Integers, Past


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of a variable, numbered from 0.

    Attributes:
        labels: The categories that are read as 0, 1, ... Empty for numbers.
        cuts: Ascending. A value's level is the count of the cuts below it.
        medians: The median of the values at each level.
        shares: Each level's probability when nothing else is known.
    """

    labels: tuple[str, ...]
    cuts: Floats
    medians: Floats
    shares: Floats

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def names(self) -> list[str] | list[float]:
        """What forecasts and pgmpy call the levels: their medians, as labels if there are any."""
        if self.labels:
            return [self.labels[int(median)] for median in self.medians]
        return [float(median) for median in self.medians]

    def codes(self, values: Floats) -> Integers:
        """The level of each value; -1 where it is missing."""
        return np.where(np.isnan(values), -1, np.searchsorted(self.cuts, values))


class Cause(NamedTuple):
    """A parent that acts only through F, to which each of its levels adds one of `votes`."""

    input: Input
    votes: tuple[int, ...]


def sums_of(causes: Sequence[Cause]) -> range:
    """The values of F, from the least possible to the greatest."""
    return range(sum(min(c.votes) for c in causes), sum(max(c.votes) for c in causes) + 1)


def table_shape(
    target: str, inputs: Sequence[Input], causes: Sequence[Cause], levels: Mapping[str, Levels]
) -> tuple[int, ...]:
    count_axis = [len(sums_of(causes))] if causes else []
    return (*(len(levels[each.variable]) for each in inputs), *count_axis, len(levels[target]))


def table_rows(
    inputs: Sequence[Input], causes: Sequence[Cause], past: Past, levels: Mapping[str, Levels]
) -> tuple[tuple[Integers, ...], NDArray[np.bool_]]:
    """Each row's index along all but the last axis of a table, and whether it is known."""
    direct = [levels[each.variable].codes(past[each]) for each in inputs]
    counted = [levels[cause.input.variable].codes(past[cause.input]) for cause in causes]
    known = np.min([*direct, *counted], axis=0) >= 0
    if causes:
        votes = [np.take(cause.votes, codes) for cause, codes in zip(causes, counted, strict=True)]
        direct.append(np.sum(votes, axis=0) - sums_of(causes).start)
    return tuple(direct), known


@dataclass(frozen=True, eq=False)
class ProbabilityTable:
    """The probability of each level of a target, given its past and its parents.

    Attributes:
        inputs: The target's own past, then its parents unless they are `causes`.
        causes: The parents in an F-model. F is the sum of their votes.
        probabilities: Has an axis for each input's level, then one for F from its least possible
            value to its greatest if there are causes, and last one for the target's level.
    """

    inputs: tuple[Input, ...]
    causes: tuple[Cause, ...]
    probabilities: Floats

    @property
    def reads(self) -> tuple[Input, ...]:
        return (*self.inputs, *(cause.input for cause in self.causes))

    def look_up(self, past: Past, levels: Mapping[str, Levels]) -> Floats:
        """Shape (rows, levels), with NaN where an input is missing."""
        index, known = table_rows(self.inputs, self.causes, past, levels)
        return np.where(known[:, None], self.probabilities[index], np.nan)

"""Decide the regression: its lags, its rows and the guards that the data call for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.curves import RADIAL_COUNT
from causalwire_server.engines.granger.drift import leftover_autocorrelations
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.tails import Split, split_outliers
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.scaling import is_constant
from causalwire_server.engines.trends import Trends

# A source's tests are too large by about its memory times the predictors per row.
_SLIGHT_DISTORTION, _DISTORTION_TO_PAD = 0.02, 0.1
_SHRINKAGE_PER_DISTORTION, _MOST_SHRINKAGE = 1.5, 3
_MEMORY_LEFT_BY_PADDING = 0.5
# An offset or a trend term biases a short series more than another predictor does.
_PREDICTORS_PER_TREND_TERM = 3
_SHRINKAGE_FOR_LOUD_CURVES = 1.3


@dataclass(frozen=True)
class Plan:
    """The regression that every target shares.

    Attributes:
        lags: The number of tested lags of each source.
        padded: The sources that get one more, untested lag (Toda and Yamamoto, 1995). It soaks up
            their persistence, so that the tested lags act through innovations alone.
        shrinkage: Divides each source's statistics. It stands in for padding where persistence
            is mild, or rows are too few.
        rows: The rows that serve as responses.
        trends: What is regressed out.
        tails: Where they are heavy, the innovations with their outliers apart.
        drift: Where variables drift, their innovations' autocorrelations: shape (lags, variables).
        notes: The decisions, in words.
        shapes: The terms of each lag: a straight line, and then any radial basis functions.
    """

    lags: int
    padded: Indices
    shrinkage: Floats
    rows: Indices
    trends: Trends
    tails: Split | None
    drift: Floats | None
    notes: list[Note]
    shapes: int = 1

    @property
    def terms(self) -> int:
        """The number of tested coefficients of each source."""
        return self.lags * self.shapes

    @property
    def depth(self) -> int:
        return self.lags + bool(self.padded.size)

    def variables_by_lag(self, sources: Indices) -> list[Indices]:
        return [sources] * self.lags + [self.padded] * bool(self.padded.size)

    def usable_rows(self, observed: Flags, is_source: Flags, variables: Indices) -> Flags:
        """Shape (rows, variables): where each can be a response.

        A source's missing lags are filled in the shared design. Any other variable needs its own.
        """
        chosen, is_filled = observed.take(variables, axis=1), is_source[variables]
        usable: Flags = chosen[self.rows]
        for lag in range(1, 1 if is_filled.all() else self.depth + 1):
            usable &= chosen[self.rows - lag] | is_filled
        return usable


class Planner(ABC):
    """The rules of all methods. Each says how large its regressions are, and chooses its lags."""

    # What is added to each source's memory before shrinking, and the distortion that needs none.
    _hidden_memory: ClassVar[float] = 0
    _harmless_distortion: ClassVar[float] = _SLIGHT_DISTORTION
    # For too few points.
    _remedy: ClassVar[str]

    def __init__(self, settings: Granger, context: Context) -> None:
        self.guarded = not settings.textbook
        self._settings, self._context = settings, context
        self._shapes = 1 + RADIAL_COUNT * (settings.method == "kernel")

    @abstractmethod
    def _choose_lags(
        self, samples: Samples, split: Split | None, degrees: tuple[int, int]
    ) -> tuple[int, int]:
        """Returns (best, most tried)."""

    @abstractmethod
    def _predictor_count(self, problem: Problem, lags: int) -> int:
        """The usual number of predictors in one test, without trends."""

    @abstractmethod
    def _rows_needed(self, problem: Problem, lags: int, trend_rank: int) -> int: ...

    @abstractmethod
    def _can_pad(self, problem: Problem, rows: int, needed: int, left: int, count: int) -> bool:
        """Whether `count` sources can have a further lag, which leaves `left` of `rows`."""

    @abstractmethod
    def _short_of_rows(self, problem: Problem, plan: Plan, counts: Indices) -> Flags:
        """The variables to set aside, given each one's number of usable rows."""

    def plan(self, samples: Samples) -> Plan:
        problem, timeline, screening = samples.problem, samples.timeline, samples.screening
        degrees = (screening.own_degree, screening.shared_degree) if self.guarded else (-1, 0)
        heavy = self.guarded and screening.heavy_tailed.any()
        split = split_outliers(screening.innovations) if heavy else None
        lags, notes = self._settings.lags, []
        if lags is None:
            lags, tried = self._choose_lags(samples, split, degrees)
            notes.append(_on_the_lags(lags, tried))

        rows, deeper = timeline.rows(lags), timeline.rows(lags + 1)
        trends = Trends.polynomial(timeline, rows, *degrees)
        needed = self.require_points(problem, lags, len(rows), trends.rank)
        predictors = self._predictor_count(problem, lags) + _PREDICTORS_PER_TREND_TERM * trends.rank
        load, memory = self.guarded * predictors / len(rows), screening.memory[problem.sources]
        # A short memory costs less power to allow for by shrinking, however large the load.
        to_pad = (load * memory > _DISTORTION_TO_PAD) & (memory > 1)
        count = int(to_pad.sum())
        if count and self._can_pad(problem, len(rows), needed, len(deeper), count):
            rows, trends = deeper, Trends.polynomial(timeline, deeper, *degrees)
            # Padding leaves the memory of the source's changes, and a little of its level's.
            left = screening.memory_of_changes[problem.sources] + _MEMORY_LEFT_BY_PADDING
            memory = np.where(to_pad, np.minimum(left, memory), memory)
            notes.append(_on_persistence(problem, to_pad, "each has one extra, untested lag"))
        else:
            to_pad[:] = False

        distortion = load * (memory + self._hidden_memory)
        distortion[distortion <= self._harmless_distortion] = 0
        shrinkage = np.minimum(1 + _SHRINKAGE_PER_DISTORTION * distortion, _MOST_SHRINKAGE)
        if (shrunk := distortion > _SLIGHT_DISTORTION).any():
            remedy = f"the F statistic of each was divided by up to {shrinkage.max():.2f}"
            notes.append(_on_persistence(problem, shrunk, remedy))
        if self._shapes > 1 and heavy:
            # A source's curves all single out the same loud rows, which separate variances miss.
            shrinkage *= _SHRINKAGE_FOR_LOUD_CURVES
            text = f"For uneven noise, F statistics were divided by {_SHRINKAGE_FOR_LOUD_CURVES}."
            notes.append(Note("HEAVY_TAILS", text))

        drift = None
        # A straight line is removed on slight evidence, while a curve is a sign of wandering.
        drifting = screening.unit_root | (max(degrees) > 1)
        if self.guarded and drifting.sum() > 1:
            innovations = screening.innovations if split is None else split.clipped
            drift = leftover_autocorrelations(innovations, drifting, timeline)
            notes += [_on_drift(problem, drifting)] * bool(drift.size)
        padded = problem.sources[to_pad]
        return Plan(lags, padded, shrinkage, rows, trends, split, drift, notes, self._shapes)

    def require_points(self, problem: Problem, lags: int, row_count: int, trend_rank: int) -> int:
        """Refuse a regression that would leave too few degrees of freedom. Returns its need."""
        if row_count < (needed := self._rows_needed(problem, lags, trend_rank)):
            raise InvalidInput(
                f"Too few points: with {counted(lags, 'lag')} of "
                f"{counted(len(problem.sources), 'source')}, the test needs at least "
                f"{needed:,} time points that have a full history, and the data have "
                f"{row_count:,}. {self._remedy}",
                "TOO_FEW_POINTS",
            )
        return needed

    def too_scarce(self, samples: Samples, plan: Plan) -> Flags:
        """The variables that have too few usable rows, or whose only changes fall outside them."""
        problem, filled = samples.problem, samples.filled
        scarce = np.zeros(len(problem.names), bool)
        # Only a variable that repeats its values can be flat, and few do.
        if (repeating := (filled[1:] == filled[:-1]).any(axis=0)).any():
            suspects = filled[:, repeating]
            for lag in range(plan.depth + 1):
                scarce[repeating] |= is_constant(suspects[plan.rows - lag])
        if not samples.observed.all():
            usable = plan.usable_rows(samples.observed, problem.is_source, np.arange(len(scarce)))
            scarce |= self._short_of_rows(problem, plan, usable.sum(axis=0))
        return scarce


def _on_the_lags(lags: int, tried: int) -> Note:
    how = f"chosen by information criterion from 1 to {tried}"
    if tried == 1:
        how = "as there are too few points to compare more"
    return Note("LAGS_CHOSEN", f"Tested {counted(lags, 'lag')}, {how}.")


def _on_persistence(problem: Problem, treated: Flags, remedy: str) -> Note:
    names = problem.listing(problem.sources[treated])
    return Note("PERSISTENCE", f"The persistence of {names} could make false edges, so {remedy}.")


def _on_drift(problem: Problem, drifting: Flags) -> Note:
    return Note(
        "DRIFT",
        f"Slow drift in {problem.listing(drifting)} could make false edges, so the F statistic "
        "of each pair was divided by the inflation that its leftover autocorrelation implies.",
    )

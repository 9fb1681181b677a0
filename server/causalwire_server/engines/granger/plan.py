"""Decide the regression: its lags, its rows and the guards that the data call for."""

from dataclasses import dataclass

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.curves import RADIAL_COUNT
from causalwire_server.engines.granger.drift import leftover_autocorrelations
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.order import choose_order
from causalwire_server.engines.granger.tails import Split, split_outliers
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.trends import Trends

# A source's tests are too large by about its memory times the predictors per row.
_DISTORTION_TO_SHRINK, _DISTORTION_TO_PAD = 0.02, 0.1
_SHRINKAGE_PER_DISTORTION = 1.5
_MEMORY_LEFT_BY_PADDING = 0.5
_SHRINKAGE_FOR_LOUD_CURVES = 1.3
_MIN_DEGREES_OF_FREEDOM = 2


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
        curved: Whether each lag also acts through radial basis functions.
    """

    lags: int
    padded: Indices
    shrinkage: Floats
    rows: Indices
    trends: Trends
    tails: Split | None
    drift: Floats | None
    notes: list[Note]
    curved: bool = False

    @property
    def terms(self) -> int:
        """The number of tested coefficients of each source."""
        return self.lags * _shapes(self.curved)

    @property
    def depth(self) -> int:
        return self.lags + bool(self.padded.size)


def make_plan(samples: Samples, settings: Granger, context: Context) -> Plan:
    problem, timeline, screening = samples.problem, samples.timeline, samples.screening
    curved = settings.method == "kernel"
    guarded = not settings.textbook
    degrees = (screening.own_degree, screening.shared_degree) if guarded else (-1, 0)
    heavy = guarded and screening.heavy_tailed.any()
    split = split_outliers(screening.innovations) if heavy else None
    notes = []

    lags = settings.lags
    if lags is None:
        lags, tried = order_of(samples, split, degrees, context)
        if curved:
            lags = _with_curved_lags(samples, lags, split, degrees, context)
        how = (
            f"chosen by information criterion from 1 to {tried}"
            if tried > 1
            else "as there are too few points to compare more"
        )
        notes.append(Note("LAGS_CHOSEN", f"Tested {counted(lags, 'lag')}, {how}."))

    rows = timeline.rows(lags)
    trends = Trends.polynomial(timeline, rows, *degrees)
    predictors = lags * _shapes(curved) * len(problem.sources) + trends.rank
    freedom = len(rows) - predictors - lags * _has_other_targets(problem)
    require_points(problem, lags, len(rows), len(rows) - freedom)

    # An offset or a trend term biases a short series more than another predictor does.
    load = guarded * (predictors + 2 * trends.rank) / len(rows)
    distortion = load * screening.memory[problem.sources]
    # A short memory costs less power to allow for by shrinking, however large the load.
    to_pad = (distortion > _DISTORTION_TO_PAD) & (screening.memory[problem.sources] > 1)
    deeper_rows = timeline.rows(lags + 1)
    spent = (
        len(rows) - len(deeper_rows) + to_pad.sum() * _shapes(curved) + _has_other_targets(problem)
    )
    to_pad &= freedom - spent >= max(5, freedom / 4)
    if to_pad.any():
        rows, trends = deeper_rows, Trends.polynomial(timeline, deeper_rows, *degrees)
        # What padding leaves is the memory of the source's changes, and a little of its level's.
        left = screening.memory_of_changes[problem.sources] + _MEMORY_LEFT_BY_PADDING
        distortion = np.where(to_pad, np.minimum(load * left, distortion), distortion)
    to_shrink = distortion > _DISTORTION_TO_SHRINK
    shrinkage = np.where(to_shrink, np.minimum(1 + _SHRINKAGE_PER_DISTORTION * distortion, 3), 1)
    for treated, remedy in [
        (to_pad, "each has one extra, untested lag"),
        (to_shrink, f"the F statistic of each was divided by up to {shrinkage.max():.2f}"),
    ]:
        if treated.any():
            names = problem.listing(problem.sources[treated])
            text = f"The persistence of {names} could make false edges, so {remedy}."
            notes.append(Note("PERSISTENCE", text))

    if curved and heavy:
        # A source's curves all single out the same loud rows, which their separate variances miss.
        shrinkage = shrinkage * _SHRINKAGE_FOR_LOUD_CURVES
        text = f"For uneven noise, F statistics were divided by {_SHRINKAGE_FOR_LOUD_CURVES}."
        notes.append(Note("HEAVY_TAILS", text))

    drift = None
    # A straight line is removed on slight evidence, while a curve is a sign of wandering.
    drifting = screening.unit_root | (max(degrees) > 1)
    if guarded and drifting.sum() > 1:
        innovations = screening.innovations if split is None else split.clipped
        drift = leftover_autocorrelations(innovations, drifting, timeline)
        text = (
            f"Slow drift in {problem.listing(drifting)} could make false edges, so the F statistic "
            "of each pair was divided by the inflation that its leftover autocorrelation implies."
        )
        notes += [Note("DRIFT", text)] * bool(drift.size)
    return Plan(lags, problem.sources[to_pad], shrinkage, rows, trends, split, drift, notes, curved)


def order_of(
    samples: Samples, split: Split | None, degrees: tuple[int, int], context: Context
) -> tuple[int, int]:
    """The best number of lags of a linear model, and the most that were tried."""
    problem, filled = samples.problem, samples.filled
    # The search regresses on the sources alone, so other targets shed their own past first.
    responses, clipped = np.where(is_source(problem), filled, samples.screening.innovations), None
    if split is not None:
        responses, clipped = responses - split.outliers, split.clipped[:, problem.targets]
    responses = responses.take(problem.targets, axis=1)
    return choose_order(problem, filled, responses, clipped, samples.timeline, degrees, context)


def _with_curved_lags(
    samples: Samples, lags: int, split: Split | None, degrees: tuple[int, int], context: Context
) -> int:
    """Add the lags at which only a bell of some source matters, as far as the rows allow."""
    problem, timeline = samples.problem, samples.timeline
    news = (samples.screening.innovations if split is None else split.clipped)[:, problem.targets]
    bells = np.exp(-(samples.filled**2) / 2)
    lags = max(lags, choose_order(problem, bells, news, news, timeline, degrees, context)[0])
    # Where the noise is uneven, a few loud rows do most of the informing.
    rows_per_term = 2 if split is None else 12
    affordable = len(timeline.rows(lags)) // (
        rows_per_term * _shapes(curved=True) * len(problem.sources)
    )
    return max(1, min(lags, affordable))


def _shapes(curved: bool) -> int:
    return 1 + curved * RADIAL_COUNT


def require_points(problem: Problem, lags: int, row_count: int, coefficient_count: int) -> None:
    """Refuse a regression that would leave too few degrees of freedom."""
    needed = coefficient_count + _MIN_DEGREES_OF_FREEDOM
    if row_count < needed:
        raise InvalidInput(
            f"Too few points: with {counted(lags, 'lag')} of "
            f"{counted(len(problem.sources), 'source')}, the test needs at least "
            f"{needed:,} time points that have a full history, and the data have {row_count:,}. "
            "Use fewer lags, name fewer regulators, or add time points.",
            "TOO_FEW_POINTS",
        )


def _has_other_targets(problem: Problem) -> bool:
    return not is_source(problem)[problem.targets].all()


def is_source(problem: Problem) -> Flags:
    flags = np.zeros(len(problem.names), bool)
    flags[problem.sources] = True
    return flags

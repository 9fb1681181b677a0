"""The lags and guards of a sparse regression, which needs no row for each possible predictor."""

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.granger.conditional import usable_rows
from causalwire_server.engines.granger.drift import leftover_autocorrelations
from causalwire_server.engines.granger.levelling import Samples
from causalwire_server.engines.granger.plan import Plan, is_source, order_of
from causalwire_server.engines.granger.sparse.design import Design
from causalwire_server.engines.granger.tails import Split, split_outliers
from causalwire_server.engines.problem import Flags
from causalwire_server.engines.scaling import is_constant
from causalwire_server.engines.trends import Trends

L1_RATIO = {"lasso": 1.0, "elastic-net": 0.5}

_SPARE_ROWS = 3
# A source's tests are too large by about its memory times the predictors per row.
_USUAL_PICKS = 2
_DISTORTION_TO_PAD, _SHRINKAGE_PER_DISTORTION = 0.1, 1.5
# Fitted trends make a short series look less persistent than it is.
_HIDDEN_MEMORY = 0.5
# Where least squares cannot compare this many lags, sparse fits of some targets do.
_SPARSE_LAGS, _TARGETS_COMPARED, _ROWS_PER_LAG = 4, 48, 12
_CHARGE_PER_OWN_LAG = 3


def sparse_plan(samples: Samples, settings: Granger, context: Context) -> Plan:
    problem, timeline, screening = samples.problem, samples.timeline, samples.screening
    guarded = not settings.textbook
    degrees = (screening.own_degree, screening.shared_degree) if guarded else (-1, 0)
    heavy = guarded and screening.heavy_tailed.any()
    split = split_outliers(screening.innovations) if heavy else None
    lags, notes = settings.lags, []
    if lags is None:
        lags, tried = _choose_lags(samples, split, degrees, settings, context)
        text = f"Tested {counted(lags, 'lag')}, chosen by information criterion from 1 to {tried}."
        if tried == 1:
            text = "Tested 1 lag, as there are too few points to compare more."
        notes.append(Note("LAGS_CHOSEN", text))

    rows = timeline.rows(lags)
    trends = Trends.polynomial(timeline, rows, *degrees)
    require_points(lags, len(rows), trends.rank)

    memory, deeper = screening.memory[problem.sources], timeline.rows(lags + 1)
    load = guarded * (2 * lags + _USUAL_PICKS + 3 * trends.rank) / len(rows)
    to_pad = (load * memory > _DISTORTION_TO_PAD) & (memory > 1)
    to_pad &= len(deeper) >= 2 * _needed(lags, trends.rank)
    if to_pad.any():
        rows, trends = deeper, Trends.polynomial(timeline, deeper, *degrees)
        left = np.minimum(screening.memory_of_changes[problem.sources] + 0.5, memory)
        memory = np.where(to_pad, left, memory)
        names = problem.listing(problem.sources[to_pad])
        text = f"The persistence of {names} could make false edges, so each has an untested lag."
        notes.append(Note("PERSISTENCE", text))
    shrinkage = np.clip(1 + _SHRINKAGE_PER_DISTORTION * load * (memory + _HIDDEN_MEMORY), 1, 3)
    if (shrunk := shrinkage > 1.05).any():
        text = (
            f"The F statistics of {problem.listing(problem.sources[shrunk])} were divided by up "
            f"to {shrinkage.max():.2f}, to allow for their persistence."
        )
        notes.append(Note("PERSISTENCE", text))

    drift, drifting = None, screening.unit_root | (max(degrees) > 1)
    if guarded and drifting.sum() > 1:
        innovations = screening.innovations if split is None else split.clipped
        drift = leftover_autocorrelations(innovations, drifting, timeline)
        text = f"The F statistics allow for slow drift in {problem.listing(drifting)}."
        notes += [Note("DRIFT", text)] * bool(drift.size)
    return Plan(lags, problem.sources[to_pad], shrinkage, rows, trends, split, drift, notes)


def _choose_lags(
    samples: Samples,
    split: Split | None,
    degrees: tuple[int, int],
    settings: Granger,
    context: Context,
) -> tuple[int, int]:
    """Returns (best, most tried)."""
    problem, timeline = samples.problem, samples.timeline
    best, tried = order_of(samples, split, degrees, context)

    least_rows = 0.75 * len(timeline.rows(1))
    most = sum(
        len(timeline.rows(lags)) >= max(_ROWS_PER_LAG * lags, least_rows)
        for lags in range(1, _SPARSE_LAGS + 1)
    )
    if most <= tried or best < tried:
        return best, tried
    rows = timeline.rows(most)
    trends = Trends.polynomial(timeline, rows, *degrees)

    def plan_of(lags: int) -> Plan:
        return Plan(lags, problem.sources[:0], np.ones(0), rows, trends, None, None, [])

    targets = problem.targets[~too_scarce(samples, plan_of(most))[problem.targets]]
    targets = targets[:: 1 + len(targets) // _TARGETS_COMPARED]

    def criterion(lags: int) -> float:
        design, l1_ratio = Design(samples, plan_of(lags), context), L1_RATIO.get(settings.method, 1)
        fits = (design.equation(each).fit(l1_ratio, None, False, context) for each in targets)
        return sum(fit.criterion + _CHARGE_PER_OWN_LAG * lags for fit in fits)

    return min(range(best, most + 1), key=criterion), most


def _needed(lags: int, trend_rank: int) -> int:
    """The rows for a test of one source's lags beside the target's own."""
    return 2 * lags + trend_rank + _SPARE_ROWS


def require_points(lags: int, row_count: int, trend_rank: int) -> None:
    if row_count < (needed := _needed(lags, trend_rank)):
        raise InvalidInput(
            f"Too few points: with {counted(lags, 'lag')}, a Granger test needs at least "
            f"{needed:,} time points that have a full history, and the data have {row_count:,}. "
            "Use fewer lags, or add time points.",
            "TOO_FEW_POINTS",
        )


def too_scarce(samples: Samples, plan: Plan) -> Flags:
    """The variables that have too few usable rows, or whose only changes fall outside them."""
    sources = is_source(samples.problem)
    counts = usable_rows(samples.observed, sources, plan, np.arange(len(sources))).sum(axis=0)
    scarce: Flags = counts < _needed(plan.lags, plan.trends.rank)
    for lag in range(plan.depth + 1):
        scarce |= is_constant(samples.filled[plan.rows - lag])
    return scarce

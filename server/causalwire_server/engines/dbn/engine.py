"""The DBN engine, from samples to scored pairs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted, listing
from causalwire.options.engines import DBN, MOST_FEATURE_VALUES
from causalwire_server.engines import discrete
from causalwire_server.engines.averaging.network import average_network
from causalwire_server.engines.averaging.target import Effort
from causalwire_server.engines.context import Context
from causalwire_server.engines.copies import mind_copies
from causalwire_server.engines.curves import SHAPE_COUNT
from causalwire_server.engines.dbn.features import Dictionary
from causalwire_server.engines.dbn.model import ContinuousModel
from causalwire_server.engines.dbn.samples import Samples, spare_lags
from causalwire_server.engines.dbn.survey import Survey, can_transform, survey
from causalwire_server.engines.dbn.variables import best_intervals
from causalwire_server.engines.lagging import Timeline, in_sequence, is_even
from causalwire_server.engines.problem import Floats, Problem, Scores
from causalwire_server.engines.scaling import is_categorical, numbers_only

_CONTINUOUS_OPTIONS = ("power", "stimulus", "decay", "measurement_noise", "offsets", "intervals")
_LEAST_STEPS = 4
_FEATURE_SCORES_PER_ROUND = 60_000_000
_MOST_SETS_ENUMERATED = 8192
# An interval is a gap at this many typical steps, or at the second where nearly all are equal.
_GAP, _GAP_IN_EVEN_STEPS = 8, 1.5


def run(problem: Problem, settings: DBN, context: Context) -> Scores:
    if _is_discrete(problem, settings):
        return discrete.run(problem, settings, context)
    problem, timeline, intervals = _in_steps(numbers_only(problem).by_name(), settings)
    tried_lags = settings.lags or spare_lags(timeline)
    problem = mind_copies(problem, timeline, tried_lags, context)
    found = survey(problem, timeline, settings)
    samples = Samples.of(problem.values, timeline, intervals, found)

    uneven = not is_even(intervals[timeline.follows])
    by_length = uneven and settings.intervals is not False
    as_equal = timeline.follows.astype(float)
    if uneven and settings.intervals is None:
        inputs = samples.first_inputs()
        by_length = (
            best_intervals(samples.values, inputs, [intervals, as_equal], settings, context) == 0
        )
    if not by_length:
        samples = replace(samples, intervals=as_equal)

    tried = _first_dictionary(problem, samples, settings)
    model = ContinuousModel(problem, samples, tried, settings, context)
    efforts = _efforts(problem.allowed.size * tried.shares.size)
    network = average_network(problem, model, efforts, settings.prior, settings.hubs, context)
    chosen = replace(
        settings,
        lags=model.lags,
        model="nonlinear" if model.dictionary.curved else "linear",
        hubs=network.has_hubs if settings.hubs is None else settings.hubs,
        power=found.power,
        stimulus=found.stimulus,
        measurement_noise=model.dynamics.is_noisy,
        offsets=found.own_degree >= 0,
        intervals=by_length if uneven else settings.intervals,
    )
    notes = (
        *_on_the_data(problem, found, uneven, chosen),
        *_on_the_model(model, tried, settings, chosen),
    )
    return Scores(problem.noting(*notes, *network.notes), chosen, network.columns)


def _is_discrete(problem: Problem, settings: DBN) -> bool:
    """Go by the model, else by the options that only one model has, else by the data."""
    continuous = [name for name in _CONTINUOUS_OPTIONS if getattr(settings, name) is not None]
    asked = settings.model == "discrete" or settings.levels is not None
    if asked and (continuous or settings.model in ("linear", "nonlinear")):
        raise InvalidInput(
            f"The discrete model, which {'levels' if settings.levels else 'model'} asks for, does "
            f"not go with {listing(continuous or [settings.model])}. Leave one of them out.",
            "INVALID_OPTION",
        )
    return asked or (not continuous and settings.model is None and is_categorical(problem))


def _in_steps(problem: Problem, settings: DBN) -> tuple[Problem, Timeline, Floats]:
    """Order the samples and measure their intervals in typical steps, 0 where a series starts."""
    problem, timeline = in_sequence(problem)
    intervals = np.diff(timeline.elapsed, prepend=0) * timeline.follows
    if timeline.follows.any():
        intervals = (intervals / np.median(intervals[timeline.follows])).round(9)
        mostly_even = np.mean(np.abs(intervals[timeline.follows] - 1) < 0.1) >= 0.9
        gaps = intervals > (_GAP_IN_EVEN_STEPS if mostly_even else _GAP)
        if gaps.any():
            text = f"The sampling is uneven: no lag crosses its {counted(int(gaps.sum()), 'gap')}."
            problem = problem.noting(Note("UNEVEN_SAMPLING", text))
            timeline = replace(timeline, follows=timeline.follows & ~gaps)
            intervals[gaps] = 0

    lags = settings.lags or 1
    if (row_count := len(timeline.rows(lags))) < _LEAST_STEPS:
        raise InvalidInput(
            f"Too few points: with {counted(lags, 'lag')}, the DBN needs at least {_LEAST_STEPS} "
            f"time points that have a full history, and the data have {row_count}. Use fewer lags, "
            "or add time points.",
            "TOO_FEW_POINTS",
        )
    later = timeline.rows(1)
    changes = problem.values[later] - problem.values[later - 1]
    problem = problem.setting_aside(
        np.isfinite(changes).sum(axis=0) < _LEAST_STEPS,
        "SCARCE_VARIABLE",
        f"fewer than {_LEAST_STEPS} pairs of successive values",
    )
    return problem, timeline, intervals


def _first_dictionary(problem: Problem, samples: Samples, settings: DBN) -> Dictionary:
    room = MOST_FEATURE_VALUES // (problem.allowed.size * max(len(problem.values), 100))
    curved = room >= SHAPE_COUNT if settings.model is None else settings.model == "nonlinear"
    affordable = max(1, room // (SHAPE_COUNT if curved else 1))
    return Dictionary.first(settings.lags or min(spare_lags(samples.timeline), affordable), curved)


def _efforts(feature_count: int) -> list[Effort]:
    """Two pilots and the last round. A step scores every feature, so more of them mean fewer."""
    steps = int(np.clip(_FEATURE_SCORES_PER_ROUND // feature_count, 100, 1000))
    pilot = Effort(max(60, steps // 2), 0, steps // 2)
    most_steps = int(np.clip(8 * _FEATURE_SCORES_PER_ROUND // feature_count, 4 * steps, 32_000))
    return [pilot, pilot, Effort(steps, most_steps, min(8 * steps, _MOST_SETS_ENUMERATED))]


def _on_the_data(problem: Problem, found: Survey, uneven: bool, chosen: DBN) -> Iterator[Note]:
    if found.power != 1:
        name = {0.5: "square root", 0.0: "logarithm"}.get(found.power, f"power {found.power:g}")
        which = (
            "each non-negative variable"
            if not can_transform(problem.values).all()
            else "each variable"
        )
        yield Note("TRANSFORM", f"Took the {name} of {which}, to steady its variance.")
    if found.stimulus:
        yield Note(
            "STIMULUS",
            f"Modelled a stimulus that acts on some variables for the first {found.stimulus:g} "
            f"{'steps' if problem.times is None else 'time units'} of each series.",
        )
    if found.own_degree >= 0:
        removed = "offset and linear trend" if found.own_degree else "offset"
        yield Note("OFFSETS", f"Series differ in level, so each one's {removed} was removed.")
    if found.shared_degree:
        text = f"A polynomial of degree {found.shared_degree} was removed from every variable."
        yield Note("TREND", f"Many variables are little but a trend. {text}")
    if uneven:
        how = (
            "enters the decay and the noise by its length"
            if chosen.intervals
            else "counts as one step"
        )
        yield Note("UNEVEN_SAMPLING", f"The sampling is uneven. Each interval {how}.")
    if missing := int(np.isnan(problem.values).sum()):
        yield Note(
            "MISSING_VALUES",
            f"The data have {counted(missing, 'missing value')}. A target's are integrated out, "
            "and a source's are estimated from the values around them.",
        )


def _on_the_model(
    model: ContinuousModel, tried: Dictionary, asked: DBN, chosen: DBN
) -> Iterator[Note]:
    if asked.model is None:
        why = "judged by evidence"
        if not tried.curved:
            why = "as the data are too large to try curves unasked"
        elif chosen.power != 1:
            why = "as the values are amounts, whose effects saturate"
        name = "nonlinear" if model.dictionary.curved else "linear"
        yield Note("MODEL_CHOSEN", f"Used the {name} model, {why}.")
    if asked.lags is None:
        why = (
            f"chosen by evidence from 1 to {tried.lags}"
            if tried.lags > 1
            else "as the series are too short or too wide to compare more"
        )
        yield Note("LAGS_CHOSEN", f"Used {counted(model.lags, 'lag')}, {why}.")
    decay, share = 1 - np.median(model.dynamics.memory), np.median(model.dynamics.error_share)
    yield Note("DECAY", f"The median variable loses {decay:.0%} of a disturbance in a step.")
    if model.dynamics.is_noisy:
        yield Note(
            "MEASUREMENT_NOISE",
            f"Measurement error makes up {share:.0%} of the median variable's noise, so sources "
            "were smoothed and the evidence was tempered.",
        )

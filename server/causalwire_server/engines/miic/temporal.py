"""Time series: lay out the lags, and keep persistence from passing for an edge."""

from dataclasses import dataclass, replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import MIIC
from causalwire_server.engines.holes import carried_forward
from causalwire_server.engines.lagging import Timeline, in_even_steps
from causalwire_server.engines.miic.layers import choose_window, moving_average
from causalwire_server.engines.miic.measure import Measure
from causalwire_server.engines.miic.nodes import Nodes
from causalwire_server.engines.miic.table import table_of
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem
from causalwire_server.engines.scaling import standardised
from causalwire_server.engines.screening import screen

FEWEST_ROWS = 5
_VOLATILITY_WINDOW = 21


@dataclass(frozen=True)
class Window:
    """The lags of the nodes, and the rows that have all of them."""

    timeline: Timeline
    lags: Indices
    rows: Indices


def lay_out(problem: Problem, is_numeric: Flags, settings: MIIC) -> tuple[Problem, Window, MIIC]:
    problem, timeline = in_even_steps(problem)
    contextual = problem.among(settings.contextual)
    if settings.moving_average:
        table = table_of(np.ascontiguousarray(problem.values.T), is_numeric, None, 1)
        smooth = moving_average(problem.values, timeline, settings.moving_average, whole=True)
        values = np.where(table.is_continuous & ~contextual, smooth, problem.values)
        text = (
            f"Numbers were smoothed by a centred moving average of {settings.moving_average} steps."
        )
        problem = replace(problem, values=values).noting(Note("MOVING_AVERAGE", text))
    count, step = choose_window(
        problem.values, timeline, contextual, settings.lags, settings.lag_step
    )
    rows = timeline.rows(count * step)
    if len(rows) < FEWEST_ROWS:
        raise InvalidInput(
            f"Too few points: {len(rows)} have the {counted(count * step, 'earlier step')} that "
            f"temporal MIIC needs, and it takes at least {FEWEST_ROWS}. Use fewer lags, give longer "
            "series, or set temporal to false if the rows are independent samples.",
            "TOO_FEW_POINTS",
        )
    chosen = "" if settings.lags else ", chosen from the autocorrelation"
    text = (
        f"Used temporal MIIC with {counted(count, 'lag')}, {counted(step, 'step')} apart{chosen}."
    )
    window = Window(timeline, step * np.arange(1, count + 1), rows)
    return (
        problem.noting(Note("LAGS_CHOSEN", text)),
        window,
        replace(settings, lags=count, lag_step=step),
    )


def evidence_of_news(
    problem: Problem,
    window: Window,
    nodes: Nodes,
    measure: Measure,
    sources: Indices,
    targets: Indices,
) -> Floats:
    """The corrected information that each source has on what is new in its target.

    A few bins of a persistent variable's past leave much of it unexplained, so any other slow
    variable seems to add information. What a linear forecast from its own past misses has no such
    memory. A real cause informs that too, through its own level or its own news.
    """
    table, timeline = measure.table, window.timeline
    continuous = (
        table.is_continuous[: len(problem.names)] & ~nodes.is_contextual[: len(problem.names)]
    )
    if not continuous[nodes.variable[targets]].any():
        return np.full(len(sources), np.inf)
    values = standardised(problem.values[:, continuous])
    innovations = screen(carried_forward(values, timeline), ~np.isnan(values), timeline).innovations
    # Relative to the local noise, since its size can drift in step too.
    sizes = np.where(innovations != 0, np.abs(innovations), np.nan)
    local = moving_average(sizes, timeline, _VOLATILITY_WINDOW, whole=False)
    typical = np.abs(innovations).mean(axis=0) + 1e-300
    news = problem.values.copy()
    news[:, continuous] = np.where(innovations != 0, innovations, np.nan) / np.where(
        local > 0, local, typical
    )

    columns = np.vstack([nodes.columns(each, window.rows) for each in (problem.values, news)])
    both = measure.on(table_of(columns, np.tile(table.is_continuous, 2), table.weights, 1.0))
    shift, stage = len(nodes.variable), "Checking for persistence"
    through_news = both.strengths(stage, sources + shift, targets + shift)
    through_level = both.strengths(stage, sources, targets + shift)
    evidence = np.maximum(through_news, through_level).clip(0)
    return np.where(
        continuous[nodes.variable[targets]] & ~nodes.is_contextual[sources], evidence, np.inf
    )

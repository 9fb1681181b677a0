"""Time series: lay out the lags."""

from dataclasses import dataclass, replace

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import MIIC
from causalwire_server.engines.lagging import Timeline, in_even_steps
from causalwire_server.engines.miic.layers import choose_window, moving_average
from causalwire_server.engines.miic.table import table_of
from causalwire_server.engines.problem import Flags, Indices, Problem

FEWEST_ROWS = 5


@dataclass(frozen=True)
class Window:
    """The lags of the nodes, and the rows that have all of them."""

    timeline: Timeline
    lags: Indices
    rows: Indices


def lay_out(problem: Problem, is_numeric: Flags, settings: MIIC) -> tuple[Problem, Window, MIIC]:
    problem, timeline = in_even_steps(problem)
    contextual = problem.among(settings.contextual)
    is_whole = np.ones(len(problem.values), bool)
    if settings.moving_average:
        table = table_of(problem.values.T, is_numeric, None, 1)
        smooth, is_whole = moving_average(problem.values, timeline, settings.moving_average)
        values = np.where(table.is_continuous & ~contextual, smooth, problem.values)
        text = f"Smoothed numbers by a moving average of {settings.moving_average} steps."
        problem = replace(problem, values=values).noting(Note("MOVING_AVERAGE", text))
    count, step = choose_window(
        problem.values, timeline, contextual, settings.lags, settings.lag_step
    )
    rows = timeline.rows(count * step)
    rows = rows[is_whole[rows] & is_whole[rows - count * step]]
    if len(rows) < FEWEST_ROWS:
        raise InvalidInput(
            f"Too few points: {len(rows)} have the {counted(count * step, 'earlier step')} that "
            f"temporal MIIC needs, and it takes at least {FEWEST_ROWS}. Use fewer lags, give "
            "longer series, or set temporal to false if the rows are independent samples.",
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

"""The samples and the plan of any Granger method, without the variables that it cannot test."""

from dataclasses import replace

from causalwire.notes import Note, counted
from causalwire_server.engines.granger import diagnostics
from causalwire_server.engines.granger.levelling import Samples, levelled, noiseless, screened
from causalwire_server.engines.granger.plan import Plan, Planner
from causalwire_server.engines.lagging import in_even_steps
from causalwire_server.engines.problem import Problem
from causalwire_server.engines.scaling import numbers_only


def testable(problem: Problem, lags: int | None, planner: Planner) -> tuple[Samples, Plan]:
    """Start over without any variable that turns out to be untestable."""
    problem, timeline = in_even_steps(numbers_only(problem))
    planner.require_points(problem, lags or 1, len(timeline.rows(lags or 1)), 1)
    while True:
        samples = screened(problem, timeline)
        if (exact := noiseless(samples)).any():
            reason = "an offset, a trend or its own past predicts each exactly, leaving no noise"
            problem = problem.setting_aside(exact, "DETERMINISTIC_VARIABLE", reason)
            continue
        samples = levelled(samples, planner.guarded)
        plan = planner.plan(samples)
        if not (scarce := planner.too_scarce(samples, plan)).any():
            break
        reason = f"too few values, or too few that differ, for {counted(plan.lags, 'lag')}"
        problem = problem.setting_aside(scarce, "SCARCE_VARIABLE", reason)
    findings = diagnostics.on_the_series(problem, timeline, samples.screening, planner.guarded)
    notes = [*plan.notes, *findings]
    if not samples.observed.all():
        text = (
            f"The data have {counted(int((~samples.observed).sum()), 'missing value')}. A target "
            "loses only the rows where it is missing itself; a missing predictor is estimated "
            "from its past and, where the rows allow, from the other predictors."
        )
        notes.append(Note("MISSING_VALUES", text))
    return replace(samples, problem=samples.problem.noting(*notes)), plan

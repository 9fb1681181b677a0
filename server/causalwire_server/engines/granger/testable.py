"""The samples and the plan of any Granger method, without the variables that it cannot test."""

from collections.abc import Callable
from dataclasses import replace

from causalwire.notes import counted
from causalwire_server.engines.granger import diagnostics
from causalwire_server.engines.granger.levelling import Samples, levelled, noiseless, screened
from causalwire_server.engines.granger.plan import Plan
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Flags, Problem


def testable(
    problem: Problem,
    timeline: Timeline,
    guarded: bool,
    plan_for: Callable[[Samples], Plan],
    too_scarce: Callable[[Samples, Plan], Flags],
) -> tuple[Samples, Plan]:
    """Start over without any variable that turns out to be untestable."""
    while True:
        samples = screened(problem, timeline)
        if (exact := noiseless(samples)).any():
            reason = "an offset, a trend or its own past predicts each exactly, leaving no noise"
            problem = problem.setting_aside(exact, "DETERMINISTIC_VARIABLE", reason)
            continue
        samples = levelled(samples, guarded)
        plan = plan_for(samples)
        if not (scarce := too_scarce(samples, plan)).any():
            break
        reason = f"too few values, or too few that differ, for {counted(plan.lags, 'lag')}"
        problem = problem.setting_aside(scarce, "SCARCE_VARIABLE", reason)
    findings = diagnostics.on_the_series(problem, timeline, samples.screening, guarded)
    return replace(samples, problem=samples.problem.noting(*plan.notes, *findings)), plan

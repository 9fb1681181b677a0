"""From a job to the problem that an engine takes."""

import difflib
from collections.abc import Iterable, Mapping

import numpy as np

from causalwire.call import Job
from causalwire.errors import InvalidInput
from causalwire.options import MIIC, BayesianEngine, Engine
from causalwire_server.engines.problem import Floats, Indices, Problem
from causalwire_server.engines.scaling import is_constant


def prepare(job: Job) -> Problem:
    """Resolve the names in the options, and set aside the variables that carry no information."""
    return informative(pose(job))


def pose(job: Job) -> Problem:
    """The problem on the variables that the options put to use."""
    dataset, options = job.dataset, job.options
    position = {name: index for index, name in enumerate(dataset.variables)}
    sources, targets = (
        np.unique(locate(names, position, option)) if names else np.arange(len(position))
        for option, names in [("regulators", options.regulators), ("targets", options.targets)]
    )
    allowed = sources[:, None] != targets
    if options.forbidden:
        forbidden = locate(
            (name for pair in options.forbidden for name in pair), position, "forbidden"
        )
        ends = forbidden.reshape(-1, 2)
        ends = ends[np.isin(ends[:, 0], sources) & np.isin(ends[:, 1], targets)]
        allowed[np.searchsorted(sources, ends[:, 0]), np.searchsorted(targets, ends[:, 1])] = False
    for engine in getattr(job.engine, "engines", None) or [job.engine]:
        for option, names in _named_by(engine).items():
            locate(names, position, option)
    if not allowed.any():
        raise InvalidInput(
            "regulators, targets and forbidden leave no pair of different variables to score. "
            "Widen one of them.",
            "NO_PAIRS",
        )
    if len(dataset.values) < 3:
        raise InvalidInput(
            f"Too few points: the data have {len(dataset.values)}, and no engine works on fewer "
            "than 3. Give one row per time point and one column per variable.",
            "TOO_FEW_POINTS",
        )

    problem = Problem(
        # As the wire gives them: the layout steers the order of sums, and so the last digit.
        np.ascontiguousarray(dataset.values),
        dataset.variables,
        dataset.categories,
        dataset.times,
        dataset.series,
        sources,
        targets,
        allowed,
        options.fdr,
        options.seed,
        _weights(job, position),
    )
    in_use = np.zeros(len(position), bool)
    in_use[sources] = in_use[targets] = True
    if weights := getattr(job.engine, "weights", None):
        in_use[position[weights]] = False
    return problem.keeping(in_use)


def informative(problem: Problem) -> Problem:
    """The problem without its empty and constant variables."""
    empty = np.isnan(np.fmax.reduce(problem.values))
    problem = problem.setting_aside(empty, "EMPTY_VARIABLE", "empty, with every value missing")
    return problem.setting_aside(is_constant(problem.values), "CONSTANT_VARIABLE", "constant")


def _named_by(engine: Engine) -> dict[str, Iterable[str]]:
    """The variables that an engine's own options name."""
    if isinstance(engine, BayesianEngine):
        return {"prior": (name for edge in engine.prior for name in edge[:2])}
    if isinstance(engine, MIIC):
        lists = {
            option: getattr(engine, option) or ()
            for option in ("contextual", "consequences", "discrete")
        }
        return lists | {"weights": [engine.weights] if engine.weights else []}
    return {}


def _weights(job: Job, position: Mapping[str, int]) -> Floats | None:
    if not (name := getattr(job.engine, "weights", None)):
        return None
    weights = job.dataset.values[:, position[name]].copy()
    in_range = (weights >= 0) & (weights <= 1)
    if name in job.dataset.categories or not in_range.all() or weights.sum() < 1:
        raise InvalidInput(
            f"The weights in {name!r} must all be numbers from 0 to 1, with none missing, and add "
            "up to at least 1. Divide them by the largest.",
            "INVALID_WEIGHTS",
        )
    return weights


def locate(names: Iterable[str], position: Mapping[str, int], option: str) -> Indices:
    """The positions of the variables that an option names."""
    try:
        return np.array([position[name] for name in names], np.intp)
    except KeyError as missing:
        name = missing.args[0]
        by_lower_case = {known.lower(): known for known in position}
        close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
        hint = f"Did you mean {by_lower_case[close[0]]!r}?" if close else "Correct or remove it."
        raise InvalidInput(
            f"{option} names {name!r}, which is not a variable of the data. {hint}",
            "UNKNOWN_VARIABLE",
        ) from None

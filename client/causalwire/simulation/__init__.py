"""Time series whose true graph is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from causalwire import checks
from causalwire.dataset import Dataset, Table
from causalwire.errors import InvalidInput
from causalwire.simulation import models
from causalwire.simulation.system import System

_FIXED = {
    "baccala-sameshima": models.BACCALA_SAMESHIMA,
    "schelter": models.SCHELTER,
    "fourteen-variable": models.FOURTEEN_VARIABLE,
    "nonlinear": models.NONLINEAR,
}
_REDRAWN = {
    "random-coefficient": models.BACCALA_SAMESHIMA,
    "random-coefficient-nonlinear": models.NONLINEAR,
}
MODELS = (*_FIXED, *_REDRAWN, "sparse")
_BURN_IN_PER_LAG = 100
_MOST_VALUES = 2**28


class Simulation(NamedTuple):
    """The data, and the edges between different variables: source, target, lag and weight."""

    data: Dataset
    truth: pd.DataFrame


def simulate(
    model: str,
    *,
    steps: int = 200,
    series: int = 1,
    variables: int | None = None,
    parents: float | None = None,
    lags: int | None = None,
    seed: int = 0,
) -> Simulation:
    """Simulate a model, for `infer` to analyse and `score` to judge.

    Args:
        model: "baccala-sameshima", "schelter", "fourteen-variable", "nonlinear",
            "random-coefficient", "random-coefficient-nonlinear" or "sparse".
        steps: The time points in each series.
        series: How many independent runs of the same system.
        variables: The size of a sparse network. Default: 20.
        parents: Its mean number of causes per variable. Default: 1.5, or 1 for two variables.
        lags: Its longest possible delay. Default: 1.
        seed: Settles the noise and any random network, which steps and series do not change.

    Raises:
        InvalidInput: An option is out of range, or does not apply to the model.
    """
    model = checks.one_of(MODELS)("model", model)
    steps = checks.whole_number(1)("steps", steps)
    series = checks.whole_number(1)("series", series)
    rng = np.random.default_rng(checks.whole_number(0, 2**32 - 1)("seed", seed))
    if model == "sparse":
        system = _sparse(rng, variables, parents, lags)
    elif (variables, parents, lags) != (None, None, None):
        raise InvalidInput(
            f"The {model} model has a fixed graph. Leave out variables, parents and lags, or use "
            "the sparse model.",
            "INVALID_OPTION",
        )
    else:
        system = _FIXED[model] if model in _FIXED else models.redrawn(rng, _REDRAWN[model])

    names = [f"x{index + 1}" for index in range(len(system.variances))]
    burn_in = _BURN_IN_PER_LAG * (1 + max(lag for _, _, lag, _ in system.terms))
    if (burn_in + steps) * series * len(names) > _MOST_VALUES:
        raise InvalidInput(
            f"That is over {_MOST_VALUES:,} values, with the {burn_in:,} steps that settle each "
            "series. Ask for fewer steps, series or variables.",
            "INVALID_OPTION",
        )
    values = system.run(rng, burn_in + steps, series)[burn_in:]
    table = Table(
        values.transpose(1, 0, 2).reshape(-1, len(names)),
        names,
        times=np.tile(np.arange(steps, dtype=np.float64), series),
        series=np.repeat(np.arange(series), steps),
        series_labels=[str(index + 1) for index in range(series)],
    )
    edges = [(names[s], names[t], *rest) for s, t, *rest in sorted(system.terms) if s != t]
    truth = pd.DataFrame(edges, columns=["source", "target", "lag", "weight"])
    return Simulation(Dataset.from_table(table), truth)


def _sparse(
    rng: np.random.Generator, variables: int | None, parents: float | None, lags: int | None
) -> System:
    size = checks.whole_number(2, 100_000)("variables", 20 if variables is None else variables)
    most = min(size - 1, 20)
    parents = checks.number(0.1, most)("parents", min(1.5, most) if parents is None else parents)
    lags = checks.whole_number(1, 20)("lags", 1 if lags is None else lags)
    return models.sparse(rng, size, parents, lags)

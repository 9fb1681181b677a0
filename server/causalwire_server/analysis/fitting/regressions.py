"""Linear and nonlinear models, by ridge regression on standardised features."""

from typing import NamedTuple

import numpy as np

from causalwire.errors import InvalidInput
from causalwire.model import ContinuousModel, Input, Past, Regression, Scale
from causalwire.model.continuous import features
from causalwire_server.analysis.fitting.structure import Structure
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Floats
from causalwire_server.engines.scaling import is_constant, standardised

_CENTRE_COUNT = 5
# The share of values beyond the outermost centre, on each side.
_TAIL = 0.02
# With fewer complete rows than this for each feature, the incomplete ones are used too.
_ROWS_PER_FEATURE = 3
_LEAST_NOISE_VARIANCE = 1e-12


class _Solution(NamedTuple):
    """In standard units."""

    intercept: float
    weights: Floats
    noise_variance: float
    bic: float


def fit_regressions(structure: Structure, nonlinear: bool, context: Context) -> ContinuousModel:
    problem, used = structure.problem, structure.used
    columns = {
        name: column
        for name, column in zip(problem.names, problem.values.T, strict=True)
        if name in used
    }
    labels = {name: categories.levels for name, categories in problem.categories.items()}
    scales = {name: _scale(columns[name], labels.get(name, ()), nonlinear) for name in columns}
    past = Past(columns, structure.history)

    def fit(target: str) -> Regression:
        context.check()
        parents = sorted(parent.input for parent in structure.parents[target])
        return _regression(structure.own_past(target), parents, past, scales)

    return ContinuousModel(scales, structure.fit_each(fit, context), structure.steps)


def _scale(values: Floats, labels: tuple[str, ...], nonlinear: bool) -> Scale:
    values = values[~np.isnan(values)]
    centres, width = np.empty(0), 1.0
    if nonlinear:
        low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
        if is_constant(np.array([[low], [high]])).item():
            low, high = values.min(), values.max()
        centres, width = np.linspace(low, high, _CENTRE_COUNT), (high - low) / (_CENTRE_COUNT - 1)
    columns = features(values, centres, width)
    # The moments follow from the standard scores, whose squares can neither overflow nor vanish.
    scores = standardised(columns)
    ranges = np.ptp(scores, axis=0)
    deviations = np.divide(
        np.ptp(columns, axis=0), ranges, out=np.ones(len(ranges)), where=ranges > 0
    )
    means = columns.min(axis=0) - scores.min(axis=0) * deviations
    return Scale(labels, centres, float(width), means, deviations)


def _regression(
    own: list[Input], parents: list[Input], past: Past, scales: dict[str, Scale]
) -> Regression:
    """BIC decides how many own lags enter, and whether with their radial basis functions."""
    target, inputs = own[0].variable, [*own, *parents]
    means = np.array([scales[each.variable].means for each in inputs])
    deviations = np.array([scales[each.variable].deviations for each in inputs])
    design = np.stack([scales[each.variable].features(past[each]) for each in inputs], axis=1)
    design = (design - means) / deviations
    response = (past[Input(target, 0)] - means[0, 0]) / deviations[0, 0]

    # Each choice marks, in the shape (inputs, features), what enters.
    choices = []
    for own_count in range(1, len(own) + 1):
        for own_features in sorted({1, means.shape[1]}):
            choices.append(np.ones(means.shape, bool))
            choices[-1][own_count : len(own)] = choices[-1][: len(own), own_features:] = False
    chosen = choices[0]
    if len(choices) > 1:
        common, common_response = _usable_rows(design, response, past)
        chosen = min(choices, key=lambda choice: _ridge(common[:, choice], common_response).bic)
    solution = _ridge(*_usable_rows(design[:, chosen], response, past))

    weights = np.zeros(means.shape)
    with np.errstate(over="ignore", invalid="ignore"):
        weights[chosen] = solution.weights * (deviations[0, 0] / deviations[chosen])
        intercept = means[0, 0] + solution.intercept * deviations[0, 0] - np.vdot(weights, means)
    if not np.isfinite(intercept):
        raise InvalidInput(
            f"The units of {target!r} and its parents are too far apart for their coefficients to "
            "be represented. Rescale the variables, or leave out parameters.",
            "INVALID_DATA",
        )
    kept = chosen[:, 0]
    return Regression(
        tuple(each for each, keep in zip(inputs, kept, strict=True) if keep),
        float(intercept),
        weights[kept, 0],
        weights[kept, 1:],
        float(np.sqrt(solution.noise_variance) * deviations[0, 0]),
    )


def _usable_rows(design: Floats, response: Floats, past: Past) -> tuple[Floats, Floats]:
    """The complete rows; or if those are too few, all, with a missing feature at its mean."""
    rows = ~np.isnan(response) & (past.history > 0)
    complete = rows & ~np.isnan(design).reshape(len(design), -1).any(axis=1)
    if complete.sum() >= min(_ROWS_PER_FEATURE * design[0].size, rows.sum() / 2):
        rows = complete
    return np.nan_to_num(design[rows]), response[rows]


def _ridge(design: Floats, response: Floats) -> _Solution:
    """The posterior mean under standard normal weights, whose ridge is the noise variance.

    That is least squares where the data are plenty or exact, and stays finite where they are not.
    """
    row_count, feature_count = design.shape
    if row_count < 2:
        return _Solution(0.0, np.zeros(feature_count), 1.0, 0.0)
    centre, level = design.mean(axis=0), response.mean()
    design, response = design - centre, response - level
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    projected, variance = response @ left, 1.0
    for _ in range(3):
        gains = singular / (singular**2 + variance)
        weights = (gains * projected) @ right
        squares = float(np.sum((response - design @ weights) ** 2))
        freedom = max(row_count - 1 - float(gains @ singular), _LEAST_NOISE_VARIANCE)
        variance = max(squares / freedom, _LEAST_NOISE_VARIANCE)
    # The unbiased variance, since the usual one rewards any model that has a feature for each row.
    bic = row_count * np.log(variance) + feature_count * np.log(row_count)
    return _Solution(float(level - centre @ weights), weights, variance, float(bic))

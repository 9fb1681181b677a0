"""From the regressions of a block of targets to their F tests."""

from functools import partial

import numpy as np

from causalwire.graph import Columns
from causalwire.options import Granger
from causalwire_server.engines.context import Context
from causalwire_server.engines.copies import lagged_copy_refusal
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.granger import tails
from causalwire_server.engines.granger.drift import drift_inflation
from causalwire_server.engines.granger.plan import Plan
from causalwire_server.engines.granger.sparse.design import Design
from causalwire_server.engines.granger.sparse.pairs import add_each_source
from causalwire_server.engines.granger.sparse.path import L1_RATIO, choose_fit
from causalwire_server.engines.granger.sparse.weights import weighted_sums
from causalwire_server.engines.problem import Indices, Problem


def tests_of(
    problem: Problem, design: Design, plan: Plan, settings: Granger, context: Context, block: slice
) -> Columns:
    """The fields of `PairTests`, and those of any penalised fits: shape (targets, sources)."""
    targets, lags = problem.targets[block], plan.lags
    additions, fits, inflations, sizes = [], [], [], []
    for target, equation in zip(targets, design.equations(targets), strict=True):
        context.check()
        controls = equation.own
        if l1_ratio := L1_RATIO.get(settings.method):
            fits.append(
                choose_fit(equation, l1_ratio, settings.penalty, settings.textbook, context)
            )
            controls = fits[-1].support
        added = add_each_source(equation, controls, design.columns_of)
        additions.append(added[:-1])
        sizes.append((equation.freedom, equation.searched_count))
        if plan.tails is not None:
            outliers, clipped = (part[plan.rows, target] for part in plan.tails)
            noise = np.column_stack([tails.local_size(clipped + outliers), clipped])
            weigh = partial(weighted_sums, equation, controls, added, design.columns_of, lags)
            inflations.append(tails.inflation_under(weigh, noise).T)

    whitening, effects, left, rank, picks = map(np.array, zip(*additions, strict=True))
    whitening, effects = whitening[..., -lags:, -lags:], effects[..., -lags:]
    freedom = _freedom(np.array(sizes), rank, picks)
    # As `tails` takes them: (fits, targets, lags, sources).
    gains = (effects**2 / left[..., None]).transpose(2, 0, 3, 1)
    log_variance_ratio, mean_gain = np.log1p(gains[0].sum(axis=1)), gains[0].mean(axis=1)
    if (exact := (left[..., 0].min(axis=1) <= 100 * EXACT) & (freedom.min(axis=1) > 2)).any():
        causes = problem.sources[log_variance_ratio[exact.argmax()] > 5]
        raise lagged_copy_refusal(problem, targets[exact.argmax()], causes)
    if inflations:
        by_fit = np.reshape(inflations, (len(targets), 2, -1, lags)).transpose(1, 0, 3, 2)
        mean_gain = tails.cautious_gain(gains, *by_fit)
    if plan.drift is not None:
        mean_gain /= drift_inflation(plan.drift[:, targets], plan.drift[:, problem.sources])

    coefficients = np.einsum("tsab,tsb->tsa", whitening, effects[:, :, 0])
    variances = np.einsum("tsab,tsab->tsa", whitening, whitening)
    strongest = (coefficients**2 / np.maximum(variances, EXACT)).argmax(axis=2, keepdims=True)
    lag = lags - strongest[..., 0].astype(np.int32)
    columns: Columns = {
        "f_statistic": mean_gain * freedom / plan.shrinkage,
        "log_variance_ratio": log_variance_ratio,
        "lag": lag,
        "coefficient": np.take_along_axis(coefficients, strongest, axis=2)[..., 0],
        "degrees_of_freedom": freedom,
    }
    if fits:
        reported = (lag - 1) * lag.shape[1] + np.arange(lag.shape[1])
        by_target = zip(fits, reported, strict=True)
        columns["penalised"] = np.array([fit.coefficients[each] for fit, each in by_target])
        columns["penalty"] = np.array([[fit.penalty] for fit in fits])
    return columns


def _freedom(sizes: Indices, rank: Indices, picks: Indices) -> Indices:
    """`sizes` holds each target's free rows, and the number of columns that its fit searched."""
    freedom = np.maximum(sizes[:, :1] - rank, 1)
    # A control picked as the best of many columns takes up more noise than one fixed beforehand.
    search = picks * np.log(sizes[:, 1:])
    result: Indices = np.ceil(freedom * np.exp(-search / freedom)).astype(np.int32)
    return result

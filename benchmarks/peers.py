"""Other methods that install from PyPI, all at lag 1.

Each takes a list of series (steps x variables) and the columns that may be sources, and returns
scores of shape (sources, variables), in which higher is stronger.
"""

import numpy as np
from sklearn.linear_model import LassoCV
from statsmodels.regression.linear_model import OLS
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI


def _transitions(series):
    """Standardised (past, present) rows. No pair spans two series."""
    past = np.vstack([values[:-1] for values in series])
    present = np.vstack([values[1:] for values in series])
    return [(rows - rows.mean(axis=0)) / rows.std(axis=0) for rows in (past, present)]


def lagged_correlation(series, sources):
    past, present = _transitions(series)
    return np.abs(past[:, sources].T @ present) / len(past)


def pairwise_granger(series, sources):
    """The F statistic of each source, beside a constant and the target's own past."""
    past, present = _transitions(series)
    scores, constant = np.zeros((len(sources), past.shape[1])), np.ones(len(past))
    for place, target in np.ndindex(scores.shape):
        if sources[place] != target:
            design = np.column_stack([constant, past[:, target], past[:, sources[place]]])
            fit = OLS(present[:, target], design, hasconst=True).fit()
            scores[place, target] = fit.tvalues[-1] ** 2
    return scores


def lasso_granger(series, sources):
    """The absolute coefficient at a cross-validated penalty. Correlation orders the zeros."""
    past, present = _transitions(series)
    scores = np.zeros((len(sources), past.shape[1]))
    for target, response in enumerate(present.T):
        columns = sources if target in sources else [*sources, target]
        fit = LassoCV(eps=0.02, alphas=20, max_iter=10_000).fit(past[:, columns], response)
        scores[:, target] = np.abs(fit.coef_[: len(sources)])
    return np.where(scores > 0, scores, lagged_correlation(series, sources) - 1)


def pcmci(series, sources):
    """The absolute partial correlation of the MCI test, with the default `pc_alpha`."""
    links = {
        target: {(source, -1): "-?>" for source in sorted({*sources, target})}
        for target in range(series[0].shape[1])
    }
    mode = "multiple" if len(series) > 1 else "single"
    method = PCMCI(DataFrame(dict(enumerate(series)), analysis_mode=mode), ParCorr())
    result = method.run_pcmci(link_assumptions=links, tau_min=1, tau_max=1)
    return np.abs(result["val_matrix"][sources, :, 1])

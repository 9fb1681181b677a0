"""The size and direction of a discrete parent's effect, with the other parents held fixed."""

import numpy as np

from causalwire_server.engines.discrete.bdeu import Table, configurations
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.problem import Floats, Indices

# An effect has a sign if a straight line accounts for this share of it. One input of an AND gate
# reaches a half, and a response that rises and then falls halfway back a quarter.
_MONOTONE_SHARE = 1 / 3


def effects(table: Table, features: Indices, others: Indices) -> tuple[Floats, Floats]:
    """The sign and weight of each feature, given `others`.

    The weight is the root of the share of the response's remaining variation that the feature
    explains beyond chance (Goodman and Kruskal's tau): from 0 to 1, and for two levels each about
    the size of their partial correlation.
    """
    order, starts = configurations(table, others)
    starts, sizes = starts[:-1], np.diff(starts)
    columns, response = table.columns[features][:, order], table.response[order]

    def centred(values: Floats) -> Floats:
        means = np.add.reduceat(values, starts, axis=1) / sizes
        result: Floats = values - means.repeat(sizes, axis=1)
        return result

    # One indicator for each level of the response, and last the level as a number.
    outcomes = centred(np.vstack([np.eye(table.response_levels)[response].T, response]))
    between, cells = np.zeros((len(outcomes), len(features))), np.zeros(len(features))
    for level in range(table.level_counts[features].max()):
        inside = columns == level
        counts = np.add.reduceat(inside, starts, axis=1, dtype=float)
        cells += (counts > 0).sum(axis=1)
        for explained, outcome in zip(between, outcomes, strict=True):
            sums = np.add.reduceat(inside * outcome, starts, axis=1)
            explained += (sums**2 / np.maximum(counts, 1)).sum(axis=1)
    total = (outcomes**2).sum(axis=1, keepdims=True)
    between -= (total - between) * (cells - len(starts)) / np.maximum(len(order) - cells, 1)
    weight = np.sqrt((between[:-1].sum(axis=0) / max(total[:-1].sum(), EXACT)).clip(0, 1))

    levels = centred(columns.astype(float))
    covariance = levels @ outcomes[-1]
    linear = covariance**2 / np.maximum((levels**2).sum(axis=1), EXACT)
    return np.sign(covariance) * (linear > np.maximum(_MONOTONE_SHARE * between[-1], EXACT)), weight

"""The ways in which a source can act: at some lag, through some shape."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from causalwire_server.engines.curves import FAMILY_OF_SHAPE, shapes_of
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.problem import Floats
from causalwire_server.engines.scaling import sum_of_squares

# A longer lag or a curve stays only if it gains this many nats over the whole network.
_KEEPING_MARGIN = 3.0
_SURE = 0.95
_FITTING_STEPS = 40


@dataclass(frozen=True)
class Dictionary:
    """Every source's features, and the prior share of each.

    Attributes:
        lag_shares: For each lag, from 1.
        shape_shares: For the straight line alone, or for all `SHAPE_COUNT` shapes.
    """

    lag_shares: Floats
    shape_shares: Floats

    @classmethod
    def first(cls, lags: int, curved: bool) -> Self:
        lag_shares = 1 / np.arange(1, lags + 1)
        families = np.array([0.4, 0.2, 0.4]) / np.bincount(FAMILY_OF_SHAPE)
        return cls(
            lag_shares / lag_shares.sum(), families[FAMILY_OF_SHAPE] if curved else np.ones(1)
        )

    @property
    def lags(self) -> int:
        return len(self.lag_shares)

    @property
    def curved(self) -> bool:
        return len(self.shape_shares) > 1

    @property
    def shares(self) -> Floats:
        """Shape (lags, shapes)."""
        return np.outer(self.lag_shares, self.shape_shares)

    def features(self, levels: Floats, timeline: Timeline) -> Floats:
        """Shape (rows, sources, lags, shapes)."""
        lags = range(1, self.lags + 1)
        return np.stack(
            [shapes_of(delayed(levels, timeline, lag), self.curved) for lag in lags], axis=2
        )

    def learn(
        self,
        probabilities: Floats,
        features: Floats,
        others: Floats,
        may_shorten: bool,
        may_straighten: bool,
    ) -> Dictionary:
        """Refit the shares to a round's posteriors, and drop lags and curves that earn nothing.

        Args:
            probabilities: Those of some edges.
            features: Shape (edges, lags, shapes): those of their features.
            others: The sum of `in_portions` over all other pairs. Each is unlikely, but leaving
                them out would favour whatever features the few likely edges won by luck.
        """
        factors = in_portions(probabilities, features) / self.shares
        rest = others / self.shares
        absent = np.maximum(1 - probabilities, 1e-300)
        best, best_evidence = self._fitted(factors, absent, rest)

        # The shares treat an edge's features as rivals, which hides one that is needed as well.
        sure_lags = np.flatnonzero((features.sum(axis=2) > _SURE).any(axis=0))
        least_lags = sure_lags.max(initial=0) + 1 if may_shorten else self.lags
        may_straighten &= not (features[..., 1:] > _SURE).any()
        simpler = [
            Dictionary.first(lags, curved)
            for lags in range(least_lags, self.lags + 1)
            for curved in sorted({self.curved and not may_straighten, self.curved})
        ]
        for candidate in simpler[:-1]:
            fitted, evidence = candidate._fitted(factors, absent, rest)
            if evidence > best_evidence - _KEEPING_MARGIN:
                return fitted
        return best

    def _fitted(self, factors: Floats, absent: Floats, rest: Floats) -> tuple[Self, float]:
        """Expectation-maximisation, with the first shares as two edges' worth of prior."""
        factors = factors[:, : self.lags, : len(self.shape_shares)]
        rest = rest[: self.lags, : len(self.shape_shares)]
        fitted, prior = self, Dictionary.first(self.lags, self.curved)
        for _ in range(_FITTING_STEPS):
            likelihoods = absent + (factors * fitted.shares).sum(axis=(1, 2))
            counts = (
                fitted.shares * (np.tensordot(1 / likelihoods, factors, 1) + rest)
                + 2 * prior.shares
            )
            counts /= counts.sum()
            fitted = replace(self, lag_shares=counts.sum(axis=1), shape_shares=counts.sum(axis=0))
        return fitted, float(np.log(likelihoods).sum() + (rest * fitted.shares).sum())


def in_portions(probabilities: Floats, features: Floats) -> Floats:
    """Share out each edge's probability among its features, shape (edges, lags, shapes)."""
    totals = np.maximum(features.sum(axis=(1, 2), keepdims=True), 1e-300)
    result: Floats = features / totals * probabilities[:, None, None]
    return result


def delayed(levels: Floats, timeline: Timeline, lag: int) -> Floats:
    """Each row's level `lag` steps before.

    Before a series' first value stands its expectation given that value, so that a long lag costs
    no rows and every set of parents is judged on the same ones.
    """
    reach = np.minimum(timeline.history, lag)
    result = levels[np.arange(len(levels)) - reach]
    if lag > 1:
        later = timeline.rows(1)
        products = np.einsum("tv,tv->v", levels[later], levels[later - 1])
        correlation = (products / np.maximum(sum_of_squares(levels[later]), 1e-12)).clip(-1, 1)
        early = np.flatnonzero(reach < lag)
        result[early] *= correlation ** (lag - reach[early, None])
    return result

"""One target's penalised fits, from the strongest penalty down, and the choice among them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Flags, Floats, Indices
from causalwire_server.engines.regression import EXACT

_STEP, _MOST_STEPS = 0.88, 70
# The path ends once it holds this many more columns than its best fit, and twice as many.
_PATIENCE = 8
_TOLERANCE, _MOST_SWEEPS = 1e-9, 5000


@compiled
def _descend(
    gram: Floats, cross: Floats, l1: Floats, l2: Floats, weights: Floats, stop: NDArray[np.uint8]
) -> None:
    """Coordinate descent on `weights`, in place."""
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for j in range(len(weights)):
            pull = cross[j] + gram[j, j] * weights[j]
            for k in range(len(weights)):
                pull -= gram[j, k] * weights[k]
            size = max(abs(pull) - l1[j], 0.0) / (gram[j, j] + l2[j] + EXACT)
            weight = size if pull > 0 else -size
            moved = max(moved, abs(weight - weights[j]))
            weights[j] = weight
        if moved < _TOLERANCE or stop[0]:
            return


@dataclass(frozen=True)
class Choice:
    """The fit that the criterion prefers.

    Attributes:
        support: The columns that it uses, with the target's own.
        criterion: Its extended BIC.
    """

    support: Indices
    criterion: float
    penalty: float
    coefficients: Floats


class Path:
    """Minimises mean squared error / 2 + penalty (l1_ratio |b| + (1 - l1_ratio) b² / 2).

    Descent visits only the columns that have ever been pulled from zero, and asks for their rows
    of the Gram matrix alone.

    Args:
        correlations: Gives some columns' correlations with all columns.
        cross: Each column's correlation with the response.
        own: The columns of the target's own past.
        own_penalised: Whether those are shrunk like the rest.
    """

    def __init__(
        self,
        correlations: Callable[[Indices], Floats],
        cross: Floats,
        own: Indices,
        own_penalised: bool,
        l1_ratio: float,
        context: Context,
    ) -> None:
        self._correlations, self._cross, self._own = correlations, cross, own
        self._l1_ratio, self._context = l1_ratio, context
        self._shares = np.ones(len(cross))
        self._shares[own] = own_penalised
        self._working, self._weights = own, np.zeros(len(own))
        self._rows = correlations(own)

    def choose(self, freedom: int, most: int, fixed: float | None) -> Choice:
        """Take the least extended BIC (Chen and Chen, 2008), among fits of up to `most` picks.

        With a `fixed` penalty the path ends there, and the coefficients are that fit's.
        """
        charge = np.log(freedom) + np.log(len(self._cross))
        top = max(np.abs(self._solve(1 / self._l1_ratio)).max() / self._l1_ratio, EXACT)
        penalties = top * (1 + 1e-6) * _STEP ** np.arange(_MOST_STEPS)
        if fixed is not None:
            penalties = np.append(penalties[penalties > fixed], fixed)

        best = Choice(self._own, np.inf, top, self._coefficients())
        for penalty in penalties:
            self._solve(penalty)
            used = self._weights != 0
            used[: len(self._own)] = True
            picks, best_picks = used.sum() - len(self._own), len(best.support) - len(self._own)
            if picks > min(most, best_picks + max(best_picks, _PATIENCE)):
                break
            criterion = freedom * np.log(self._left_by(used)) + charge * picks
            # Of the fits with one support, the last is the least shrunk.
            if criterion <= best.criterion + 1e-6:
                best = Choice(self._working[used], criterion, penalty, self._coefficients())
        if fixed is None:
            return best
        for weaker in penalties[penalties < penalty]:
            self._solve(weaker)
        return Choice(best.support, best.criterion, fixed, self._coefficients())

    def _solve(self, penalty: float) -> Floats:
        """Move on to another penalty. Returns each column's product with the residuals."""
        l1 = penalty * self._l1_ratio
        while True:
            self._context.check()
            working, shares = self._working, self._shares[self._working]
            gram, cross = self._rows.take(working, axis=1), self._cross[working]
            l2 = (penalty - l1) * shares
            _descend(gram, cross, l1 * shares, l2, self._weights, self._context.stop)
            pull: Floats = self._cross - self._weights @ self._rows
            outside = np.abs(pull) > l1
            outside[working] = False
            if not outside.any():
                return pull
            entering = np.flatnonzero(outside)
            self._working = np.concatenate([working, entering])
            self._weights = np.concatenate([self._weights, np.zeros(len(entering))])
            self._rows = np.vstack([self._rows, self._correlations(entering)])

    def _left_by(self, used: Flags) -> float:
        """The variance that least squares leaves: shrinkage would argue for needless columns."""
        columns = self._working[used]
        gram, cross = self._rows.take(columns, axis=1)[used], self._cross[columns]
        gram.flat[:: len(gram) + 1] += EXACT
        return max(1 - float(cross @ np.linalg.solve(gram, cross)), 100 * EXACT)

    def _coefficients(self) -> Floats:
        result = np.zeros(len(self._cross))
        result[self._working] = self._weights
        return result

"""Each variable's decay and measurement noise, fitted with help from all the others."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from causalwire.options import DBN
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.dbn import dynamics
from causalwire_server.engines.dbn.samples import Samples
from causalwire_server.engines.dbn.survey import evenly_spaced
from causalwire_server.engines.problem import Floats

_MEMORIES = (0.02, 0.15, 0.3, 0.45, 0.6, 0.72, 0.82, 0.9, 0.96, 1.0)
# No decay has these, but a system that moves in steps can. Without them it would pass for noisy.
_OSCILLATING_MEMORIES = (-0.9, -0.6, -0.3, 1.3, 1.6)
_ERROR_SHARES = (0.0, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
# For the constant, and then for each input.
_RIDGES = np.array([0.01, 0.1, 0.1])
# In nats. Parents that are not found yet look a little like measurement noise.
_NOISE_MARGIN, _NOISE_MARGIN_PER_VALUE = 6.0, 0.002
_POOLING_STEPS = 12
_CELLS_PER_BLOCK = 2**13


@dataclass(frozen=True)
class Dynamics:
    """The filter's settings, as `dynamics` defines them, for each variable."""

    intervals: Floats
    memory: Floats
    error_share: Floats

    @property
    def is_noisy(self) -> bool:
        return bool(self.error_share.any())

    @classmethod
    def fit(cls, samples: Samples, inputs: Floats, settings: DBN, context: Context) -> Self:
        """`inputs` has shape (variables, rows, 3)."""
        grid, intervals = _grid(settings), samples.intervals
        is_stepwise = not samples.is_abundance and np.isin(intervals, (0, 1)).all()
        if is_stepwise and settings.decay is None and not settings.measurement_noise:
            grid = np.vstack([grid, [(memory, 0) for memory in _OSCILLATING_MEMORIES]])
        evidence = _log_evidence(samples.values, inputs, intervals, grid, context)
        posterior, total = _pooled(evidence)
        if settings.measurement_noise is None:
            exact = grid[:, 1] == 0
            exact_posterior, exact_total = _pooled(evidence[:, exact])
            # Amounts are never measured exactly, so for them any evidence of noise will do.
            needed = _NOISE_MARGIN + _NOISE_MARGIN_PER_VALUE * samples.values.size
            if total - exact_total <= needed * (not samples.is_abundance):
                grid, posterior = grid[exact], exact_posterior
        memory, error_share = (posterior @ grid).T
        return cls(intervals, memory.clip(0, 1), error_share)

    def filter(self, variable: int, values: Floats) -> Floats:
        filtered = np.empty((dynamics.FILTER_ROWS, len(values)))
        memory, error_share = self.memory[variable], self.error_share[variable]
        dynamics.run_filter(values, self.intervals, memory, error_share, filtered)
        return filtered

    def smoothed(self, values: Floats, inputs: Floats) -> Floats:
        """Shape (rows, variables): the hidden levels, without holes or measurement noise."""
        levels = values.copy()
        for variable in np.flatnonzero(
            (self.error_share > 0) | np.isnan(values).any(axis=1)
        ).tolist():
            filtered = self.filter(variable, values[variable])
            predictors = whitened(inputs[variable], filtered)
            gram = predictors.T @ predictors + np.diag(_RIDGES)
            weights = np.linalg.solve(gram, filtered[dynamics.INNOVATION] @ predictors)
            dynamics.smooth(filtered, inputs[variable] @ weights, levels[variable])
        return levels.T


def whitened(inputs: Floats, filtered: Floats) -> Floats:
    predictors = np.empty(inputs.shape)
    dynamics.whiten(np.ascontiguousarray(inputs), filtered, predictors)
    return predictors


def best_intervals(
    values: Floats, inputs: Floats, choices: list[Floats], settings: DBN, context: Context
) -> int:
    """Which of some readings of the time axis has the most evidence."""
    some, grid = evenly_spaced(*values.shape), _grid(settings)
    totals = [
        _pooled(_log_evidence(values[some], inputs[some], intervals, grid, context))[1]
        for intervals in choices
    ]
    return int(np.argmax(totals))


def _grid(settings: DBN) -> Floats:
    memories = _MEMORIES if settings.decay is None else [1 - settings.decay]
    shares = {None: _ERROR_SHARES, True: _ERROR_SHARES[1:], False: _ERROR_SHARES[:1]}
    return np.array([(m, e) for m in memories for e in shares[settings.measurement_noise]])


def _log_evidence(
    values: Floats, inputs: Floats, intervals: Floats, grid: Floats, context: Context
) -> Floats:
    parts = blocks(len(values), _CELLS_PER_BLOCK // len(intervals))
    work = partial(_block_evidence, intervals, grid)
    items = [(values[part], inputs[part]) for part in parts]
    return np.concatenate(context.map("Fitting decay and noise", work, items))


def _block_evidence(intervals: Floats, grid: Floats, block: tuple[Floats, Floats]) -> Floats:
    evidence = np.empty((len(block[0]), len(grid)))
    for values, inputs, into in zip(*block, evidence, strict=True):
        dynamics.log_evidence(values, intervals, inputs, _RIDGES, grid, into)
    return evidence


def _pooled(evidence: Floats) -> tuple[Floats, float]:
    """Each variable's posterior over the grid, and the total evidence, under a common prior."""
    log_prior = np.full(evidence.shape[1], -np.log(evidence.shape[1]))
    for _ in range(_POOLING_STEPS):
        counts = softmax(evidence + log_prior, axis=1).sum(axis=0) + 1 / len(log_prior)
        log_prior = np.log(counts / counts.sum())
    joint = evidence + log_prior
    return softmax(joint, axis=1), float(logsumexp(joint, axis=1).sum())

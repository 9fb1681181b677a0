"""Average over the parents of every target, after pilot rounds that learn the priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from causalwire.notes import Note, counted
from causalwire.options import PriorEdge
from causalwire_server.engines.averaging import sparsity
from causalwire_server.engines.averaging.target import AGREEMENT, Effort
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.discovery import select_by_posterior
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem

_MOST_BLOCKS = 500
# A stated prior of 0 or 1 would leave no room for the data, and no finite score.
_SUREST_PRIOR = 1e-6


@dataclass(frozen=True)
class Parents:
    """The posterior of one target. Arrays have one entry for each source.

    Attributes:
        log_odds: That the source is a parent.
        by_lag: Shape (sources, lags): the probability that it acts at each lag.
        sign, weight: Those of its effect, if it is a parent.
        disagreement: As in `Posterior`.
        lag: The strongest lag, where that is not simply the most probable one.
    """

    log_odds: Floats
    by_lag: Floats
    sign: NDArray[Any]
    weight: Floats
    disagreement: float | None
    lag: Indices | None = None


class Model[Lesson](Protocol):
    """A family of regressions of a target on its parents.

    Attributes:
        lags: The longest delay that the next round considers.
    """

    @property
    def lags(self) -> int: ...

    def parents(
        self, target: int, prior_log_odds: Floats, effort: Effort, rng: np.random.Generator
    ) -> tuple[Parents, Lesson]:
        """Average for `problem.targets[target]`, and say what that teaches of the model.

        It changes nothing, as it runs on several threads at once, or on copies of the model.
        """

    def remember(self, target: int, lesson: Lesson) -> None:
        """Take note of a lesson, without any effect on `parents` in the present round."""

    def learn(self) -> None:
        """Revise the model's own settings in the light of the pilot round just ended."""


@dataclass(frozen=True)
class Network:
    """The edge table's columns, with notes, and whether hubs were found."""

    columns: dict[str, NDArray[Any]]
    notes: list[Note]
    has_hubs: bool


def average_network(
    problem: Problem,
    model: Model[Any],
    efforts: Sequence[Effort],
    stated: Sequence[PriorEdge],
    hubs: bool | None,
    context: Context,
) -> Network:
    """Run one round for each of `efforts`. All but the last are pilots."""
    prior = np.full(
        problem.allowed.shape, sparsity.first_log_odds(len(problem.sources)), np.float32
    )
    pairs, stated_log_odds = _locate(problem, stated)
    learnable = problem.allowed.copy() if stated else problem.allowed
    learnable[pairs] = False
    *pilots, last = efforts
    notes, has_hubs = [], False

    def keep_factors(target: int, log_factors: sparsity.Matrix) -> None:
        prior[:, target] = log_factors

    for number, effort in enumerate(pilots, 1):
        prior[pairs] = stated_log_odds
        stage = f"Pilot round {number} of {len(pilots)}"
        this_round = _Round(model, effort, problem.seed, number, context)
        this_round.run(stage, prior, problem.allowed, _log_factors, keep_factors)
        learnt = sparsity.learn(prior, learnable, hubs, context)
        model.learn()
        has_hubs = learnt.has_hubs
        hub_clause = ", with a few hubs among the regulators" if has_hubs else ""
        text = f"The data suggest {learnt.mean_parents:.2g} parents for each target{hub_clause}."
        notes = [Note("SPARSITY", text)]

    prior[pairs] = stated_log_odds
    results = _Results(prior, model.lags)
    last_round = _Round(model, last, problem.seed, 0, context)
    last_round.run("Averaging over parents", prior, problem.allowed, _Column.of, results.add)
    return Network(results.columns(problem), [*notes, results.note(problem)], has_hubs)


class _Block(NamedTuple):
    """Some targets, and their columns of the prior and of the allowed pairs."""

    targets: range
    prior: sparsity.Matrix
    allowed: Flags


@dataclass(frozen=True)
class _Round:
    """One pass over all targets."""

    model: Model[Any]
    effort: Effort
    seed: int
    number: int
    context: Context

    def run[Summary](
        self,
        stage: str,
        prior: sparsity.Matrix,
        allowed: Flags,
        summarise: Callable[[Parents, sparsity.Matrix], Summary],
        keep: Callable[[int, Summary], None],
    ) -> None:
        """`summarise` cuts a target's posterior down, given its prior, before it has to travel."""

        def collect(block: _Block, found: list[tuple[Summary, Any]]) -> None:
            for target, (summary, lesson) in zip(block.targets, found, strict=True):
                keep(target, summary)
                self.model.remember(target, lesson)

        count = prior.shape[1]
        items = [
            _Block(range(count)[part], prior[:, part], allowed[:, part])
            for part in blocks(count, max(2, count // _MOST_BLOCKS))
        ]
        self.context.fold(stage, partial(self._average, summarise), items, collect)

    def _average[Summary](
        self, summarise: Callable[[Parents, sparsity.Matrix], Summary], block: _Block
    ) -> list[tuple[Summary, Any]]:
        found = []
        for target, prior, allowed in zip(
            block.targets, block.prior.T, block.allowed.T, strict=True
        ):
            rng = np.random.default_rng([self.seed, self.number, target])
            log_odds = np.where(allowed, prior.astype(float), -np.inf)
            parents, lesson = self.model.parents(target, log_odds, self.effort, rng)
            self.context.check()
            found.append((summarise(parents, prior), lesson))
        return found


def _log_factors(parents: Parents, prior: sparsity.Matrix) -> sparsity.Matrix:
    return (parents.log_odds - prior).astype(np.float32)


def _locate(
    problem: Problem, stated: Sequence[PriorEdge]
) -> tuple[tuple[Indices, Indices], Floats]:
    """The stated edges that are among the problem's pairs, and their log odds."""
    sources, targets = (
        {problem.names[variable]: position for position, variable in enumerate(variables)}
        for variables in (problem.sources, problem.targets)
    )
    edges = [edge for edge in stated if edge.source in sources and edge.target in targets]
    rows = np.array([sources[edge.source] for edge in edges], np.intp)
    columns = np.array([targets[edge.target] for edge in edges], np.intp)
    probabilities = np.array([edge.probability for edge in edges], float)
    return (rows, columns), logit(probabilities.clip(_SUREST_PRIOR, 1 - _SUREST_PRIOR))


class _Column(NamedTuple):
    """One target's part of `_Results`."""

    score: sparsity.Matrix
    weight: sparsity.Matrix
    sign: NDArray[np.int8]
    lag: NDArray[np.int16]
    by_lag: sparsity.Matrix
    disagreement: float

    @classmethod
    def of(cls, parents: Parents, _prior: sparsity.Matrix) -> _Column:
        lag = parents.by_lag.argmax(axis=1) + 1 if parents.lag is None else parents.lag
        return cls(
            parents.log_odds.astype(np.float32),
            parents.weight.astype(np.float32),
            parents.sign.astype(np.int8),
            lag.astype(np.int16),
            parents.by_lag[:, : _lags_reported(parents.by_lag.shape[1])].astype(np.float32),
            np.nan if parents.disagreement is None else parents.disagreement,
        )


def _lags_reported(lags: int) -> int:
    """A lone lag's probability would only repeat the confidence."""
    return lags if lags > 1 else 0


class _Results:
    """The last round's posteriors, in single precision: a genome has tens of millions of pairs."""

    def __init__(self, spent_prior: sparsity.Matrix, lags: int) -> None:
        shape = spent_prior.shape
        self._score = spent_prior
        self._weight = np.empty(shape, np.float32, order="F")
        self._sign = np.empty(shape, np.int8, order="F")
        self._lag = np.empty(shape, np.int16, order="F")
        self._by_lag = np.empty((*shape, _lags_reported(lags)), np.float32, order="F")
        self._disagreement = np.full(shape[1], np.nan)

    def add(self, target: int, column: _Column) -> None:
        self._score[:, target], self._weight[:, target] = column.score, column.weight
        self._sign[:, target], self._lag[:, target] = column.sign, column.lag
        self._by_lag[:, target], self._disagreement[target] = column.by_lag, column.disagreement

    def columns(self, problem: Problem) -> dict[str, NDArray[Any]]:
        confidence = expit(self._score)
        return {
            "lag": self._lag,
            "sign": self._sign,
            "weight": self._weight,
            "score": self._score,
            "confidence": confidence,
            "selected": select_by_posterior(confidence, problem.allowed, problem.fdr),
            **{
                f"lag_{lag + 1}_probability": self._by_lag[:, :, lag]
                for lag in range(self._by_lag.shape[2])
            },
        }

    def note(self, problem: Problem) -> Note:
        if np.isnan(self._disagreement).all():
            return Note("EXACT", "Every set of parents was enumerated, so nothing was sampled.")
        unsettled = self._disagreement > AGREEMENT
        if not unsettled.any():
            text = f"Two chains agree within {AGREEMENT} on the confidence of every edge."
            return Note("CONVERGED", f"The parents were sampled. {text}")
        return Note(
            "NOT_CONVERGED",
            f"For {counted(int(unsettled.sum()), 'target')} "
            f"({problem.listing(problem.targets[unsettled])}), two chains of the longest length "
            f"still differ by up to {np.nanmax(self._disagreement):.2f} on the confidence of an "
            "edge. Naming fewer regulators or targets allows longer chains.",
        )

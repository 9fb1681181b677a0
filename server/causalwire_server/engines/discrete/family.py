"""From samples to scored pairs, for any family of distributions of a discrete target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from causalwire.errors import InvalidInput
from causalwire.notes import Note, counted
from causalwire.options import BayesianEngine
from causalwire_server.engines.averaging.chain import Chain
from causalwire_server.engines.averaging.memo import Memo
from causalwire_server.engines.averaging.network import Parents, average_network
from causalwire_server.engines.averaging.target import Candidates, Effort, Posterior, average
from causalwire_server.engines.context import Context
from causalwire_server.engines.copies import mind_copies
from causalwire_server.engines.discrete.design import Design, Sample, is_usable
from causalwire_server.engines.discrete.levels import MISSING
from causalwire_server.engines.discrete.steadying import Steadied, steady
from causalwire_server.engines.lagging import Timeline, in_even_steps
from causalwire_server.engines.problem import Floats, Problem, Scores

_FEWEST_ROWS = 8
_LONGEST_DELAY = 5
# The share of rows that the search for delays may give up to the start of each series.
_ROWS_SPARED = 0.2
# The search is also kept within this product of pairs, rows and lags.
_MOST_CELLS = 5e8
# A longest delay with less than this share of the edges is dropped.
_LEAST_DELAY_SHARE = 0.04
# In the units of `Family.step_cost`: what a round of single chains should stay within.
_ROUND_BUDGET = 5e9
_FEWEST_STEPS, _MOST_STEPS = 24, 400
_MOST_LENGTHENING = 32


@dataclass(frozen=True)
class Task:
    """One target, and how to average over its parents.

    Attributes:
        sample: Its rows.
        log_odds: By source, the prior log odds of being a parent.
        delay_shares: The prior over a parent's delay.
        temper: The power to which the likelihood is raised.
    """

    sample: Sample
    log_odds: Floats
    delay_shares: Floats
    temper: float
    effort: Effort
    rng: np.random.Generator

    def average(self, walk: Callable[[Chain, Memo], object], candidates: Candidates) -> Posterior:
        memo = Memo.empty(len(candidates.shares))
        return average(lambda chain: walk(chain, memo), candidates, self.effort, self.rng)


class Family(Protocol):
    """The distributions of a target given its parents, on one design."""

    @property
    def step_cost(self) -> float:
        """The work of scoring every candidate once, very roughly in nanoseconds."""

    def parents(self, task: Task) -> Parents: ...


MakeFamily = Callable[[Design, NDArray[np.uint8]], Family]


def infer(
    problem: Problem, settings: BayesianEngine, make_family: MakeFamily, context: Context
) -> Scores:
    """Score every pair. `make_family` is given a design, and the flag that stops its loops."""
    problem, timeline = in_even_steps(problem.by_name())
    lags = settings.lags or _affordable_lags(timeline, problem.allowed.size)
    problem, data = _usable_levels(problem, timeline, lags, settings.levels)
    problem = mind_copies(problem, timeline, lags, context)

    def prepare(lags: int) -> tuple[Design, Family]:
        design = Design(data, timeline, problem.sources, lags)
        return design, make_family(design, context.stop)

    model = _Model(problem, prepare, lags, may_shorten=settings.lags is None)
    efforts = _efforts(model.family.step_cost * len(problem.targets))
    network = average_network(problem, model, efforts, settings.prior, settings.hubs, context)

    chosen: dict[str, Any] = {
        "lags": model.lags,
        "levels": data.levels.level_count,
        "hubs": network.has_hubs,
    }
    notes = [*_on_missing_values(data), *model.notes(), *network.notes]
    return Scores(problem.noting(*notes), replace(settings, **chosen), network.columns)


class _Lesson(NamedTuple):
    """What a round learnt from one target."""

    inflation: float
    edges_by_delay: Floats


class _Model:
    """Hands each target to a family, and learns the prior over delays between rounds."""

    def __init__(
        self,
        problem: Problem,
        prepare: Callable[[int], tuple[Design, Family]],
        lags: int,
        may_shorten: bool,
    ) -> None:
        self._problem, self._prepare = problem, prepare
        self._lags_tried, self._may_shorten = lags, may_shorten
        self._design, self.family = prepare(lags)
        self._delay_shares = _first_delay_shares(lags)
        self._edges_by_delay = np.zeros((len(problem.targets), lags))
        self._inflation = np.ones(len(problem.targets))

    @property
    def lags(self) -> int:
        return self._design.lags

    def parents(
        self, target: int, prior_log_odds: Floats, effort: Effort, rng: np.random.Generator
    ) -> tuple[Parents, _Lesson]:
        sample = self._design.sample(int(self._problem.targets[target]))
        inflation = self._design.inflation(sample)
        task = Task(sample, prior_log_odds, self._delay_shares, 1 / inflation, effort, rng)
        parents = self.family.parents(task)
        # The unlikely parents are many, and would only echo the prior.
        return parents, _Lesson(inflation, parents.by_lag[parents.log_odds > 0].sum(axis=0))

    def remember(self, target: int, lesson: _Lesson) -> None:
        self._inflation[target] = lesson.inflation
        self._edges_by_delay[target, : self.lags] = lesson.edges_by_delay

    def learn(self) -> None:
        edges = self._edges_by_delay[:, : self.lags].sum(axis=0)
        weights = edges + self.lags * _first_delay_shares(self.lags)
        lags = int(np.flatnonzero(weights >= _LEAST_DELAY_SHARE * weights.max())[-1]) + 1
        # A delay stays for as long as any edge seems to need it.
        lags = max(lags, int(np.flatnonzero(edges > 0.8).max(initial=0)) + 1)
        if self._may_shorten and lags < self.lags:
            self._design, self.family = self._prepare(lags)
        self._delay_shares = weights[: self.lags] / weights[: self.lags].sum()

    def notes(self) -> list[Note]:
        notes = []
        if self._may_shorten or self.lags > 1:
            shares = ", ".join(f"{share:.0%}" for share in self._delay_shares)
            text = (
                f"Tried delays of up to {counted(self._lags_tried, 'step')} and used "
                f"{counted(self.lags, 'lag')}, whose learnt shares of the edges are {shares}."
            )
            notes.append(Note("LAGS_CHOSEN", text))
        if (tempered := self._inflation > 1).any():
            text = (
                f"The levels of {self._problem.listing(self._problem.targets[tempered])} persist "
                "for longer than one step of their past explains, so the evidence for their "
                f"parents was divided by up to {self._inflation.max():.1f}."
            )
            notes.append(Note("EVIDENCE_TEMPERED", text))
        return notes


def _first_delay_shares(lags: int) -> Floats:
    weights = 1 / np.arange(1.0, lags + 1)
    return weights / float(weights.sum())


def _affordable_lags(timeline: Timeline, pair_count: int) -> int:
    needed = max((1 - _ROWS_SPARED) * len(timeline.rows(1)), 4 * _FEWEST_ROWS)
    longest = min(_LONGEST_DELAY, int(_MOST_CELLS / (pair_count * needed)))
    return 1 + sum(len(timeline.rows(lags)) >= needed for lags in range(2, longest + 1))


def _usable_levels(
    problem: Problem, timeline: Timeline, lags: int, level_count: int | None
) -> tuple[Problem, Steadied]:
    rows = timeline.rows(lags)
    if len(rows) < _FEWEST_ROWS:
        raise InvalidInput(
            f"Too few points: the data have {counted(len(rows), 'row')} to learn from at "
            f"{counted(lags, 'lag')}, and a discrete model needs {_FEWEST_ROWS}. Give longer or "
            "more series, or use fewer lags.",
            "TOO_FEW_POINTS",
        )
    while True:
        steadied, data = steady(problem, timeline, level_count)
        scarce = is_usable(data, rows, slice(None)).sum(axis=0) < _FEWEST_ROWS // 2
        if not scarce.any():
            return steadied, data
        names = np.array(steadied.names)[scarce]
        problem = problem.setting_aside(
            np.isin(problem.names, names), "SCARCE_VARIABLE", "too few consecutive values"
        )


def _efforts(sweep_cost: float) -> list[Effort]:
    """Pilot rounds and the last, given the cost of one step for every target."""
    affordable = int(_ROUND_BUDGET / sweep_cost)
    steps = min(max(affordable, _FEWEST_STEPS), _MOST_STEPS)
    most_steps = min(max(2 * affordable, steps), _MOST_LENGTHENING * steps)
    pilot = Effort(max(steps // 2, _FEWEST_STEPS), 0, steps)
    return [
        *[pilot] * (2 if affordable >= 2 * _FEWEST_STEPS else 1),
        Effort(steps, most_steps, 4 * steps),
    ]


def _on_missing_values(data: Steadied) -> list[Note]:
    if not (count := int((data.levels.codes == MISSING).sum())):
        return []
    text = (
        f"The data have {counted(count, 'missing value')}. A target loses only the rows where it "
        "or its own past is missing; a missing cause keeps its latest level."
    )
    return [Note("MISSING_VALUES", text)]

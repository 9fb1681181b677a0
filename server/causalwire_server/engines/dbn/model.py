"""The continuous model: each target's filter, driven by features of its parents."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from causalwire.options import DBN
from causalwire_server.engines.averaging.network import Parents
from causalwire_server.engines.averaging.target import Candidates, Effort, Posterior, average
from causalwire_server.engines.context import Context
from causalwire_server.engines.dbn import dynamics, gaussian
from causalwire_server.engines.dbn.features import Dictionary, delayed, shapes_of
from causalwire_server.engines.dbn.samples import Samples
from causalwire_server.engines.dbn.variables import Dynamics, whitened
from causalwire_server.engines.problem import Floats, Problem
from causalwire_server.engines.scaling import sum_of_squares

# The noise variance over the prior variance of a coefficient: of a standardised parent, and of a
# stimulus or a trend.
_PARENT_RIDGE, _FORCING_RIDGE = 1.0, 0.1
_REPEAT_ODDS = 0.5
_MOST_FEATURES = 32
_FIRST_EXTRA_RATE = 0.2
_LIKELY = 0.3
# Residuals beyond so many robust standard deviations count for less.
_OUTLIER = 3.0


@dataclass(frozen=True)
class _Lesson:
    """What a pilot round learnt from one target."""

    edges: Floats
    extra_probabilities: Floats
    residuals: Floats


class ContinuousModel:
    """Implements `averaging.network.Model`.

    Besides its parents' features, a target may take *extras*, which are no edges: the stimulus in
    each series, a trend, and its own older or curved past. Each kind has a learnt prior rate.
    """

    def __init__(
        self,
        problem: Problem,
        samples: Samples,
        dictionary: Dictionary,
        settings: DBN,
        context: Context,
    ) -> None:
        self._problem, self._samples, self._settings = problem, samples, settings
        self._context = context
        self.dictionary = dictionary
        self._own_lags = range(2, max(dictionary.lags, samples.spare_lags) + 1)
        self._rates = np.full(3 + len(self._own_lags), _FIRST_EXTRA_RATE)
        self._inputs = samples.first_inputs()
        self._row_weights = np.ones(samples.values.shape)
        self._lessons: dict[int, _Lesson] = {}

        self.dynamics = self._fit_dynamics()
        self._levels = self.dynamics.smoothed(samples.values, self._inputs)
        self._reweigh({v: self._own_residuals(v) for v in problem.targets})
        self._build_features()

    @property
    def lags(self) -> int:
        return self.dictionary.lags

    def _fit_dynamics(self) -> Dynamics:
        samples = self._samples
        return Dynamics.fit(
            samples.values, self._inputs, samples.intervals, self._settings, self._context
        )

    def _build_features(self) -> None:
        samples, sources = self._samples, self._problem.sources
        levels = self._levels[:, sources]
        if self.dynamics.is_noisy:
            levels = samples.over_a_step(levels)
        else:
            measured = samples.values[sources].T
            levels = np.where(np.isnan(measured), levels, measured)
        features = self.dictionary.features(levels, samples.timeline)
        # How each feature goes with its source's level, which gives a curved link its sign.
        line = features[..., :1] - features[..., :1].mean(axis=0)
        self._slopes = (features * line).sum(axis=0) / ((line**2).sum(axis=0) + 1e-12)
        self._parent_count = self._slopes.size
        curves = len(self.dictionary.shape_shares) - 1
        own = np.zeros((len(levels), curves + len(self._own_lags)))
        self._features = np.hstack([features.reshape(len(levels), -1), samples.forcing, own])
        self._extra_kinds = np.r_[samples.forcing_kinds, [2] * curves, 3 : len(self._rates)].astype(
            int
        )
        extra_ridges = np.where(self._extra_kinds < 2, _FORCING_RIDGE, _PARENT_RIDGE)
        self._ridges = np.concatenate([np.full(self._parent_count, _PARENT_RIDGE), extra_ridges])

    def parents(
        self, target: int, prior_log_odds: Floats, effort: Effort, rng: np.random.Generator
    ) -> Parents:
        variable = self._problem.targets[target]
        design, own_past = self._design(variable)
        source_count, extra_count = len(prior_log_odds), len(self._extra_kinds)
        shares = self.dictionary.shares
        candidates = Candidates(
            np.repeat([shares.size, 1], [source_count, extra_count]),
            np.concatenate([prior_log_odds, logit(self._rates[self._extra_kinds])]),
            np.concatenate([np.tile(shares.ravel(), source_count), np.ones(extra_count)]),
            _REPEAT_ODDS,
            min(_MOST_FEATURES + extra_count, max(1, int(design.degrees_of_freedom) // 2)),
        )
        run = partial(gaussian.run_chain, design, self._context.stop)
        posterior = average(run, candidates, effort, rng)

        log_odds = posterior.log_odds[:source_count]
        by_feature = posterior.probability[: self._parent_count].reshape(self._slopes.shape)
        probability = np.maximum(expit(log_odds), 1e-300)
        given_edge = np.minimum(by_feature / probability[:, None, None], 1)
        effects = given_edge * posterior.effect[: self._parent_count].reshape(given_edge.shape)
        by_lag = np.minimum(by_feature.sum(axis=2), probability[:, None])
        size_by_lag = np.abs(effects).sum(axis=2)
        # Of lags that are equally certain, the one with the largest effect is the strongest.
        strongest = np.arange(source_count), size_by_lag.argmax(axis=1)
        slope = (effects * self._slopes).sum(axis=2)[strongest]
        monotone = np.abs(slope) > 0.5 * size_by_lag[strongest]
        weight = np.where(monotone, np.abs(slope), size_by_lag[strongest])

        if not effort.most_steps:
            likely = probability > 0.05
            edges = by_feature[likely] / by_feature[likely].sum(axis=(1, 2), keepdims=True)
            self._remember(
                variable, edges * probability[likely, None, None], posterior, design, own_past
            )
        return Parents(
            log_odds,
            by_lag,
            np.sign(slope) * monotone,
            weight,
            posterior.disagreement,
            strongest[1] + 1,
        )

    def _design(self, variable: int) -> tuple[gaussian.Design, Floats]:
        """The target's regression, and the features of its own past."""
        samples = self._samples
        filtered = self.dynamics.filter(variable, samples.values[variable])
        # Filtered, not smoothed: a smoothed level already contains the response.
        level = filtered[dynamics.LEVEL][:, None]
        previous = delayed(level, samples.timeline, 1)
        curves = shapes_of(previous, self.dictionary.curved)[:, 0, 1:]
        own_past = np.hstack(
            [curves, *(delayed(level, samples.timeline, k) for k in self._own_lags)]
        )

        filtered[dynamics.SCALE : dynamics.INNOVATION + 1] *= self._row_weights[variable]
        predictors = whitened(self._features, filtered)
        predictors[:, predictors.shape[1] - own_past.shape[1] :] = whitened(own_past, filtered)
        # The previous level corrects the decay for whichever parents the target has.
        fixed = np.hstack([np.ones_like(previous), previous][: 1 + (self._settings.decay is None)])
        basis, response = _orthonormal(whitened(fixed, filtered)), filtered[dynamics.INNOVATION]
        dynamics.regress_out(basis, predictors)
        response = response - basis @ (response @ basis)

        row_count = np.count_nonzero(filtered[dynamics.SCALE])
        freedom = max(row_count - basis.shape[1] - samples.removed_rank, 1)
        tempering = self._tempering(variable, row_count)
        return gaussian.design_of(predictors, response, self._ridges, freedom, tempering), own_past

    def _tempering(self, variable: int, row_count: int) -> float:
        """Below 1 where the likelihood overstates the evidence.

        A persistent target mimics any slow source, the more so the shorter its series. And noise in
        a parent's measurements leaves part of its effect for other variables to explain.
        """
        memory = min(self.dynamics.memory[variable], 0.999) ** 2
        load = (4 + 3 * self._samples.removed_rank) / max(row_count, 1)
        persistence = min(2 * load * memory / (1 - memory), 1.2)
        noise = min(2 * self.dynamics.error_share.mean(), 0.7)
        return float(1 / (1 + max(persistence, noise)))

    def _remember(
        self,
        variable: int,
        edges: Floats,
        posterior: Posterior,
        design: gaussian.Design,
        own_past: Floats,
    ) -> None:
        likely = np.flatnonzero(posterior.probability > _LIKELY)
        coefficients = (posterior.probability * posterior.effect)[likely]
        drives = self._features[:, likely] * coefficients
        first_own = self._features.shape[1] - own_past.shape[1]
        is_own, is_parent = likely >= first_own, likely < self._parent_count
        drives[:, is_own] = own_past[:, likely[is_own] - first_own] * coefficients[is_own]
        self._inputs[variable, :, 1] = drives[:, ~is_parent].sum(axis=1)
        self._inputs[variable, :, 2] = drives[:, is_parent].sum(axis=1)
        residuals = design.response - design.predictors[:, likely] @ coefficients
        extras = posterior.probability[self._parent_count :]
        self._lessons[variable] = _Lesson(edges, extras, residuals / self._row_weights[variable])

    def learn(self) -> None:
        variables = sorted(self._lessons)
        lessons = [self._lessons[variable] for variable in variables]
        self.dictionary = self.dictionary.learn(
            np.concatenate([lesson.edges for lesson in lessons]),
            may_shorten=self._settings.lags is None,
            may_straighten=self._settings.model is None,
        )
        taken = np.sum([lesson.extra_probabilities for lesson in lessons], axis=0)
        offered = np.bincount(self._extra_kinds, minlength=len(self._rates)) * len(lessons)
        taken = np.bincount(self._extra_kinds, taken, len(self._rates))
        self._rates = (taken + 2 * _FIRST_EXTRA_RATE) / (offered + 2)
        self.dynamics = self._fit_dynamics()
        self._reweigh({variable: self._lessons[variable].residuals for variable in variables})
        self._build_features()

    def _own_residuals(self, variable: int) -> Floats:
        filtered = self.dynamics.filter(variable, self._samples.values[variable])
        basis = _orthonormal(whitened(self._inputs[variable], filtered))
        result: Floats = filtered[dynamics.INNOVATION] - basis @ (
            filtered[dynamics.INNOVATION] @ basis
        )
        return result

    def _reweigh(self, residuals_by_variable: dict[int, Floats]) -> None:
        """Weigh down the series that are noisy in all variables, and then each outlying row.

        The first weights come from models without parents, so that two outliers that coincide by
        chance cannot excuse each other.
        """
        residuals = np.array(list(residuals_by_variable.values()))
        known = residuals != 0
        residuals /= np.sqrt(
            sum_of_squares(residuals.T) / np.maximum(known.sum(axis=1), 1) + 1e-300
        )[:, None]
        series = self._samples.timeline.series
        counts = np.bincount(series, known.sum(axis=0)) + 20
        sizes = (
            np.bincount(series, np.abs(residuals).sum(axis=0))
            + 20 * np.abs(residuals[known]).mean()
        )
        series_weights = ((counts / sizes) / np.median(counts / sizes))[series]
        sizes = np.abs(residuals) * series_weights
        typical = sizes.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        limit = _OUTLIER * np.sqrt(np.pi / 2) * typical + 1e-300
        self._row_weights[list(residuals_by_variable)] = (
            series_weights * limit / np.maximum(sizes, limit)
        )


def _orthonormal(columns: Floats) -> Floats:
    """A basis of the columns' span that is zero on exactly the rows where they all are."""
    variances, axes = np.linalg.eigh(columns.T @ columns)
    distinct = variances > 1e-10 * max(variances[-1], 1e-200)
    result: Floats = columns @ (axes[:, distinct] / np.sqrt(variances[distinct]))
    return result

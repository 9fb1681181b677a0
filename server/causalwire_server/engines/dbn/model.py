"""The continuous model: each target's filter, driven by features of its parents."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from causalwire.options import DBN
from causalwire_server.engines.averaging.network import Parents
from causalwire_server.engines.averaging.target import Candidates, Effort, Posterior, average
from causalwire_server.engines.context import Context
from causalwire_server.engines.dbn import dynamics, gaussian
from causalwire_server.engines.dbn.extras import Extras
from causalwire_server.engines.dbn.features import Dictionary, delayed, in_portions
from causalwire_server.engines.dbn.samples import Samples
from causalwire_server.engines.dbn.variables import Dynamics, whitened
from causalwire_server.engines.dbn.weights import row_weights
from causalwire_server.engines.problem import Floats, Problem

# The noise variance over the prior variance of a standardised parent's coefficient.
_PARENT_RIDGE = 1.0
_REPEAT_ODDS = 0.5
_MOST_PARENT_FEATURES = 32
# Between rounds, features above the first probability drive the target's filter, and edges above
# the second inform the dictionary.
_LIKELY, _POSSIBLE = 0.3, 0.05
# By how much of itself the evidence is taken to be overstated, at most.
_MOST_FOR_PERSISTENCE, _MOST_FOR_NOISE = 1.2, 0.7


class _Lesson(NamedTuple):
    """What a pilot round learnt from one target."""

    edge_probabilities: Floats
    edge_features: Floats
    other_features: Floats
    extra_probabilities: Floats
    residuals: Floats


class _Feedback(NamedTuple):
    """A lesson, and the drive on the target's filter: shape (rows, 2), from extras and parents."""

    lesson: _Lesson
    drive: Floats


class ContinuousModel:
    """Implements `averaging.network.Model`."""

    def __init__(
        self,
        problem: Problem,
        samples: Samples,
        dictionary: Dictionary,
        settings: DBN,
        context: Context,
    ) -> None:
        self._problem, self._samples = problem, samples
        self._settings, self._context = settings, context
        self.dictionary = dictionary
        self._extras = Extras(samples, dictionary.lags, dictionary.curved)
        self._inputs = samples.first_inputs()
        self._lessons: dict[int, _Lesson] = {}

        self.dynamics = Dynamics.fit(samples, self._inputs, settings, context)
        self._levels = self.dynamics.smoothed(samples.values, self._inputs)
        if self.dynamics.is_noisy and not (settings.measurement_noise or samples.is_abundance):
            # Missing parents look like noise, and smoothed ones would go on doing so. So the first
            # round looks for parents as if there were none.
            exact = replace(settings, measurement_noise=False)
            self.dynamics = Dynamics.fit(samples, self._inputs, exact, context)
        # From models without parents, so that outliers that coincide cannot excuse each other.
        residuals = np.array([self._own_residuals(variable) for variable in problem.targets])
        self._row_weights = row_weights(residuals, samples.timeline.series)
        self._build_features()

    def __getstate__(self) -> dict[str, object]:
        """A copy in another process only serves `parents`, so what `learn` needs stays here."""
        return vars(self) | dict.fromkeys(("_inputs", "_lessons", "_levels"))

    @property
    def lags(self) -> int:
        return self.dictionary.lags

    def _own_residuals(self, variable: int) -> Floats:
        filtered = self.dynamics.filter(variable, self._samples.values[variable])
        basis = _orthonormal(whitened(self._inputs[variable], filtered))
        innovations: Floats = filtered[dynamics.INNOVATION]
        return innovations - basis @ (innovations @ basis)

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
        self._features = np.ascontiguousarray(features.reshape(len(levels), -1))
        self._ridges = np.append(np.full(self._slopes.size, _PARENT_RIDGE), self._extras.ridges)

    def parents(
        self, target: int, prior_log_odds: Floats, effort: Effort, rng: np.random.Generator
    ) -> tuple[Parents, _Feedback | None]:
        design, extras = self._design(target)
        source_count, extra_count = len(prior_log_odds), extras.shape[1]
        shares = self.dictionary.shares.ravel()
        candidates = Candidates(
            np.repeat([len(shares), 1], [source_count, extra_count]),
            np.append(prior_log_odds, self._extras.log_odds),
            np.append(np.tile(shares, source_count), np.ones(extra_count)),
            _REPEAT_ODDS,
            min(_MOST_PARENT_FEATURES + extra_count, max(1, int(design.degrees_of_freedom) // 2)),
        )
        run = partial(gaussian.run_chain, design, self._context.stop)
        posterior = average(run, candidates, effort, rng)
        feedback = None if effort.most_steps else self._feedback(target, posterior, design, extras)
        return self._describe(posterior), feedback

    def remember(self, target: int, lesson: _Feedback | None) -> None:
        if lesson is not None:
            self._lessons[target], self._inputs[self._problem.targets[target], :, 1:] = lesson

    def _design(self, target: int) -> tuple[gaussian.Design, Floats]:
        """The target's regression, and its extras as they were before filtering."""
        samples, variable = self._samples, self._problem.targets[target]
        filtered = self.dynamics.filter(variable, samples.values[variable])
        # Filtered, not smoothed: a smoothed level already contains the response.
        level = filtered[dynamics.LEVEL][:, None]
        extras = self._extras.of(level)
        filtered[[dynamics.SCALE, dynamics.INNOVATION]] *= self._row_weights[target]

        predictors = np.empty((len(level), len(self._ridges)))
        dynamics.whiten(self._features, filtered, predictors)
        predictors[:, self._slopes.size :] = whitened(extras, filtered)
        fixed = [np.ones_like(level)]
        if self._settings.decay is None:
            # Corrects the decay for whichever parents the target has.
            fixed.append(delayed(level, samples.timeline, 1))
        basis = _orthonormal(whitened(np.hstack(fixed), filtered))
        dynamics.regress_out(basis, predictors)
        response = filtered[dynamics.INNOVATION] - basis @ (filtered[dynamics.INNOVATION] @ basis)

        row_count = max(int(np.count_nonzero(filtered[dynamics.SCALE])), 1)
        freedom = max(row_count - basis.shape[1] - samples.removed_rank, 1)
        tempering = self._tempering(variable, row_count)
        return gaussian.design_of(predictors, response, self._ridges, freedom, tempering), extras

    def _tempering(self, variable: int, row_count: int) -> float:
        """Below 1 where the likelihood overstates the evidence.

        A persistent target mimics any slow source, the more so the shorter its series. And noise in
        a parent's measurements leaves part of its effect for other variables to explain.
        """
        memory = min(self.dynamics.memory[variable], 0.999) ** 2
        # A typical model has four coefficients, and a trend term biases it three times as much.
        load = (4 + 3 * self._samples.removed_rank) / row_count
        persistence = min(2 * load * memory / (1 - memory), _MOST_FOR_PERSISTENCE)
        noise = min(2 * self.dynamics.error_share.mean(), _MOST_FOR_NOISE)
        return float(1 / (1 + max(persistence, noise)))

    def _by_source(self, by_feature: Floats) -> Floats:
        """Shape (sources, lags, shapes)."""
        return by_feature[: self._slopes.size].reshape(self._slopes.shape)

    def _describe(self, posterior: Posterior) -> Parents:
        log_odds = posterior.log_odds[: len(self._slopes)]
        probability = np.maximum(expit(log_odds), 1e-300)[:, None]
        by_feature = self._by_source(posterior.probability)
        effects = np.minimum(by_feature / probability[..., None], 1) * self._by_source(
            posterior.effect
        )
        sizes = np.abs(effects).sum(axis=2)
        strongest = np.arange(len(sizes)), sizes.argmax(axis=1)
        slope = (effects * self._slopes).sum(axis=2)[strongest]
        # A link that rises and falls again has little slope for its size, and no sign.
        monotone = np.abs(slope) > 0.5 * sizes[strongest]
        return Parents(
            log_odds,
            by_lag=np.minimum(by_feature.sum(axis=2), probability),
            sign=np.sign(slope) * monotone,
            weight=np.where(monotone, np.abs(slope), sizes[strongest]),
            disagreement=posterior.disagreement,
            lag=strongest[1] + 1,
        )

    def _feedback(
        self, target: int, posterior: Posterior, design: gaussian.Design, extras: Floats
    ) -> _Feedback:
        likely = np.flatnonzero(posterior.probability > _LIKELY)
        coefficients = posterior.probability * posterior.effect
        of_parents, of_extras = np.split(likely, [np.searchsorted(likely, self._slopes.size)])
        # A positive older lag is how an exact model imitates measurement noise. Left in, it would
        # hide that noise from the filter.
        imitates = self._extras.is_own_lag & (coefficients[self._slopes.size :] > 0)
        of_extras = of_extras[~imitates[of_extras - self._slopes.size]]
        from_extras = extras[:, of_extras - self._slopes.size] @ coefficients[of_extras]
        from_parents = self._features[:, of_parents] @ coefficients[of_parents]

        residuals = design.response - design.predictors[:, likely] @ coefficients[likely]
        probability = expit(posterior.log_odds[: len(self._slopes)])
        by_feature = self._by_source(posterior.probability)
        lesson = _Lesson(
            probability[probability > _POSSIBLE],
            by_feature[probability > _POSSIBLE],
            in_portions(probability, by_feature)[probability <= _POSSIBLE].sum(axis=0),
            posterior.probability[self._slopes.size :].copy(),
            residuals / self._row_weights[target],
        )
        return _Feedback(lesson, np.column_stack([from_extras, from_parents]))

    def learn(self) -> None:
        lessons = (self._lessons[target] for target in sorted(self._lessons))
        probabilities, features, others, extras, residuals = zip(*lessons, strict=True)
        self.dictionary = self.dictionary.learn(
            np.concatenate(probabilities),
            np.concatenate(features),
            np.sum(others, axis=0),
            may_shorten=self._settings.lags is None,
            # Amounts saturate as a rule, even where a small network cannot prove it.
            may_straighten=self._settings.model is None and not self._samples.is_abundance,
        )
        self._extras.learn(np.array(extras), self.dictionary.curved)
        self.dynamics = Dynamics.fit(self._samples, self._inputs, self._settings, self._context)
        self._row_weights = row_weights(np.array(residuals), self._samples.timeline.series)
        self._build_features()


def _orthonormal(columns: Floats) -> Floats:
    """A basis of the columns' span that is zero on exactly the rows where they all are."""
    variances, axes = np.linalg.eigh(columns.T @ columns)
    distinct = variances > 1e-10 * max(variances[-1], 1e-200)
    result: Floats = columns @ (axes[:, distinct] / np.sqrt(variances[distinct]))
    return result

"""The sampler and the Gaussian scores, against literal enumeration."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import stats

from causalwire_server.engines import elementary
from causalwire_server.engines.averaging.target import Candidates, Effort, average
from causalwire_server.engines.dbn import dynamics, gaussian
from causalwire_server.engines.dbn.variables import whitened
from causalwire_server.engines.discovery import select_by_posterior

GROUPS = np.array([0, 0, 1, 1, 1, 2, 3])
CANDIDATES = Candidates(
    np.bincount(GROUPS),
    np.array([-1.0, -2, 0, -1]),
    np.array([0.5, 0.5, 0.2, 0.3, 0.5, 1, 1]),
    0.5,
    5,
)


def problem(seed, rows=25):
    rng = np.random.default_rng(seed)
    predictors = rng.normal(size=(rows, 7))
    predictors[:, 6] = predictors[:, 0] + 0.05 * rng.normal(size=rows)
    return predictors, predictors[:, 0] - 0.5 * predictors[:, 3] + rng.normal(size=rows)


def literal_posterior(predictors, response):
    """Each group's and each feature's probability, from the covariance of the response."""
    sets = np.array([s for s in itertools.product([False, True], repeat=7) if sum(s) <= 5])
    weights = []
    for chosen in sets:
        covariance = np.eye(len(response)) + predictors[:, chosen] @ predictors[:, chosen].T
        squares = response @ np.linalg.solve(covariance, response)
        weight = np.linalg.det(covariance) ** -0.5 * squares ** (-len(response) / 2)
        for group in np.unique(GROUPS[chosen]):
            odds = CANDIDATES.repeat_odds * CANDIDATES.shares[group == GROUPS]
            weight *= np.exp(CANDIDATES.log_odds[group]) * odds[chosen[group == GROUPS]].prod()
            weight /= (1 + odds).prod() - 1
        weights.append(weight)
    weights = np.array(weights) / sum(weights)
    by_group = [weights @ sets[:, group == GROUPS].any(axis=1) for group in range(4)]
    return by_group, weights @ sets


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("effort", "tolerance"), [(Effort(0, 0, 128), 1e-8), (Effort(20_000, 20_000, 0), 0.02)]
)
def test_posteriors_match_literal_enumeration(seed, effort, tolerance):
    predictors, response = problem(seed)
    design = gaussian.design_of(predictors, response, np.ones(7), len(response), 1)
    run = partial(gaussian.run_chain, design, np.zeros(1, np.uint8))
    posterior = average(run, CANDIDATES, effort, np.random.default_rng(0))
    by_group, by_feature = literal_posterior(predictors, response)
    np.testing.assert_allclose(1 / (1 + np.exp(-posterior.log_odds)), by_group, atol=tolerance)
    np.testing.assert_allclose(posterior.probability, by_feature, atol=tolerance)
    assert (posterior.disagreement is None) == (effort.steps == 0)


def test_a_stopped_chain_takes_no_step():
    design = gaussian.design_of(*problem(0), np.ones(7), 25, 1)
    chains = []

    def run(chain):
        gaussian.run_chain(design, np.ones(1, np.uint8), chain)
        chains.append(chain)

    average(run, CANDIDATES, Effort(1000, 0, 0), np.random.default_rng(0))
    assert not chains[0].tallies.any()


def test_exp_and_log():
    for x in np.linspace(-690, 690, 501):
        assert elementary.exp(x) == pytest.approx(np.exp(x), rel=1e-10)
        assert elementary.log(np.exp(x)) == pytest.approx(x, abs=1e-10)
    assert elementary.exp(-np.inf) == 0


def test_the_filter_gives_the_likelihood_of_a_noisy_process_at_uneven_times_with_holes():
    rng = np.random.default_rng(0)
    memory, error_share, effect = 0.7, 0.4, 0.8
    intervals = np.r_[0, rng.uniform(0.3, 3, 11)]
    values, inputs = rng.normal(size=12), rng.normal(size=(12, 1))
    values[[4, 8]] = np.nan
    filtered = np.empty((dynamics.FILTER_ROWS, 12))
    dynamics.run_filter(values, intervals, memory, error_share, filtered)
    used = filtered[dynamics.SCALE] > 0
    errors = (filtered[dynamics.INNOVATION] - effect * whitened(inputs, filtered)[:, 0])[used]
    found = (stats.norm.logpdf(errors) + np.log(filtered[dynamics.SCALE, used])).sum()

    times = intervals.cumsum()
    spread = np.tril(memory ** (times[:, None] - times))
    pushes = effect * inputs[:, 0] * (1 - memory**intervals) / (1 - memory)
    noises = (1 - error_share) * (1 - memory ** (2 * intervals)) / (1 - memory**2)
    pushes[0], noises[0] = values[0], error_share
    covariance = spread * noises @ spread.T + error_share * np.eye(12)
    literal = stats.multivariate_normal((spread @ pushes)[used], covariance[np.ix_(used, used)])
    assert found == pytest.approx(literal.logpdf(values[used]))


def test_certain_edges_do_not_pay_for_unlikely_ones():
    probability = np.r_[np.ones(30), 0.8, 0.55, 0.4, 0.99]
    scored = np.arange(34) < 33
    assert select_by_posterior(probability, scored, 0.05).sum() == 32
    assert select_by_posterior(probability, scored, 0.01).sum() == 31

"""Influence by frequency, against closed forms and the time domain."""

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from benchmarks.systems import BACCALA_SAMESHIMA, autoregression, coefficients_of
from causalwire_server.engines.granger import spectral

NETWORK = coefficients_of(BACCALA_SAMESHIMA)


def baccala(steps):
    values = autoregression(np.random.default_rng(0), NETWORK, steps)
    return pd.DataFrame(values).add_prefix("x")


def spectra(data, lags=3, **options):
    graph = cw.infer(data, cw.Granger(lags=lags, frequencies=129), all_pairs=True, **options)
    return graph.edges.set_index(["source", "target"]).sort_index(), graph.table("spectrum")


def test_two_variables_match_the_closed_form():
    coefficients = np.array([[[0.5, 0.4], [0.2, 0.3]], [[-0.4, 0.1], [0.0, -0.2]]])
    noise, frequencies = np.array([[1.0, 0.3], [0.3, 0.7]]), np.linspace(0, 0.5, 33)
    delays = np.exp(-2j * np.pi * np.outer(frequencies, [1, 2]))
    transfer = np.linalg.inv(np.eye(2) - np.einsum("fl,lst->fts", delays, coefficients))
    power = np.einsum("fa,ab,fb->f", transfer[:, 1], noise, transfer[:, 1].conj()).real
    caused = (noise[0, 0] - noise[0, 1] ** 2 / noise[1, 1]) * np.abs(transfer[:, 1, 0]) ** 2
    found = spectral.geweke(coefficients, noise, 0, np.array([1]), np.array([1]), frequencies)
    np.testing.assert_allclose(found[0], np.log(power / (power - caused)))


@pytest.mark.parametrize("options", [{}, {"regulators": ["x0", "x3", "x4"]}])
def test_the_model_agrees_with_a_long_regression(options):
    data = baccala(20_000)
    means = spectra(data, **options)[1].groupby(["source", "target"]).model_influence.mean()
    expected = spectra(data, lags=15, **options)[0].log_variance_ratio
    np.testing.assert_allclose(means, expected, atol=0.01)


def test_an_oscillator_drives_at_its_own_frequency():
    curves = spectra(baccala(2000))[1].set_index("frequency").groupby(["source", "target"])
    peaks = curves.influence.idxmax()["x0"][["x1", "x2", "x3"]]
    np.testing.assert_allclose(peaks, 1 / 8, atol=0.02)


AWKWARD = {
    "plain": lambda data: data,
    "holes": lambda data: data.mask(np.random.default_rng(1).random(data.shape) < 0.05),
    "several series": lambda data: data.to_numpy().reshape(4, -1, 5),
    "random walks": lambda data: data.cumsum(),
    "explosive": lambda data: data * 1.05 ** np.arange(len(data))[:, None],
    "a twin": lambda data: data.assign(x5=2 * data.x0),
    "an exact sum": lambda data: data.assign(x5=data.x0 + data.x1),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("options", [{}, {"regulators": ["x0", "x3"], "targets": ["x1", "x3"]}])
def test_the_mean_is_the_time_domain_value(kind, options):
    edges, spectrum = spectra(np.asarray(AWKWARD[kind](baccala(200))), **options)
    assert (spectrum[["influence", "model_influence"]] >= 0).all(axis=None)
    means = spectrum.groupby(["source", "target"]).influence.mean()
    pd.testing.assert_series_equal(means, edges.log_variance_ratio, check_names=False)


def test_among_many_pairs_only_the_selected_have_a_spectrum():
    values = np.random.default_rng(0).normal(size=(200, 12))
    assert spectra(values, lags=1)[1].empty
    values[1:, 1] += values[:-1, 0]
    edges, spectrum = spectra(values, lags=1)
    assert set(spectrum.groupby(["source", "target"]).groups) == set(edges.index[edges.selected])


def test_a_wide_model_is_refused():
    values = np.random.default_rng(0).normal(size=(50, 1001))
    with pytest.raises(cw.LimitExceeded, match="1,000 variables x lags"):
        spectra(values, lags=1, regulators=["x0"])

"""The shared linear algebra, against least squares on explicit designs."""

import numpy as np
import pytest

from causalwire_server.engines.context import Context
from causalwire_server.engines.factoring import factorise, gram_matrix, whiteners_of
from causalwire_server.engines.lagging import Timeline
from causalwire_server.engines.regression import AdjustedRegression, Regression
from causalwire_server.engines.trends import Trends
from causalwire_server.engines.twins import find_twins


def timeline_of(lengths):
    elapsed = np.concatenate([np.arange(float(length)) for length in lengths])
    return Timeline(elapsed > 0, np.arange(len(lengths)).repeat(lengths), elapsed)


def polynomials(timeline, own_degree, shared_degree):
    time = timeline.elapsed / timeline.elapsed.max()
    members = [timeline.series == each for each in np.unique(timeline.series)]
    own = [member * time**degree for member in members for degree in range(own_degree + 1)]
    return np.column_stack([*own, *(time**degree for degree in range(shared_degree + 1))])


def residuals_of(design, response):
    return response - design @ np.linalg.lstsq(design, response, rcond=1e-10)[0]


@pytest.mark.parametrize("lengths", [[40], [25, 1, 30, 2]])
@pytest.mark.parametrize("degrees", [(-1, 0), (0, 0), (0, 4), (2, 1), (1, 3)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_trends_are_removed_on_each_columns_own_rows(lengths, degrees, missing):
    rng, timeline = np.random.default_rng(0), timeline_of(lengths)
    values = rng.normal(size=(sum(lengths), 6))
    observed = rng.random(values.shape) >= missing
    basis = polynomials(timeline, *degrees)
    trends = Trends.polynomial(timeline, np.arange(len(values)), *degrees)
    assert trends.rank == np.linalg.matrix_rank(basis)

    rest = trends.on(observed).remove(values.copy())
    coordinates = trends.on(observed).coordinates(values * observed)
    for column, rows in enumerate(observed.T):
        expected = residuals_of(basis[rows], values[rows, column])
        np.testing.assert_allclose(rest[rows, column], expected, atol=1e-8)
        explained = (values[rows, column] ** 2).sum() - (expected**2).sum()
        assert (coordinates[:, column] ** 2).sum() == pytest.approx(explained)
    assert not rest[~observed].any()


@pytest.mark.parametrize("absent", [slice(0), slice(3, 40, 9), slice(0, 60, 2), slice(60, None)])
@pytest.mark.parametrize("own_count", [0, 2])
def test_an_adjusted_regression_equals_a_new_one(absent, own_count):
    rng, timeline = np.random.default_rng(0), timeline_of([30, 30, 5])
    design, own, response = np.hsplit(rng.normal(size=(65, 7)), [4, 6])
    own, observed = own[:, :own_count], np.ones(65, bool)
    observed[absent] = False
    trends = Trends.polynomial(timeline, np.arange(65), 0, 1)
    shared = Regression(trends.remove(design.copy()), trends, Context())
    projected = shared.project(own * observed[:, None]) if own_count else None
    model = AdjustedRegression(shared, observed, projected)
    fit = model.fit(response)

    whole = np.hstack([design, own, polynomials(timeline, 0, 1)])[observed]
    inverse = np.linalg.pinv(whole, 1e-10)
    expected = residuals_of(whole, response[observed])
    np.testing.assert_allclose(fit.coefficients, (inverse @ response[observed])[:4], atol=1e-7)
    np.testing.assert_allclose(fit.residuals(slice(None))[observed], expected, atol=1e-7)
    assert fit.residual_squares == pytest.approx((expected**2).sum())
    assert fit.degrees_of_freedom == len(whole) - np.linalg.matrix_rank(whole)
    covariance = shared.precision + model.extra_spread @ model.extra_spread.T
    np.testing.assert_allclose(covariance, (inverse @ inverse.T)[:4, :4], atol=1e-7)


def test_whiteners_leave_out_a_column_that_adds_nothing():
    columns = np.random.default_rng(0).normal(size=(2, 30, 4))
    columns[1, :, 2] = columns[1, :, 0] - columns[1, :, 1]
    grams = columns.transpose(0, 2, 1) @ columns
    whiteners = whiteners_of(grams, 1e-9)
    whitened = whiteners @ grams @ whiteners.transpose(0, 2, 1)
    np.testing.assert_allclose(whitened, [np.eye(4), np.diag([1, 1, 0, 1])], atol=1e-9)


@pytest.mark.parametrize("shape", [(9000, 300), (20, 1100)])
def test_a_gram_matrix_is_whole_however_it_is_cut(shape):
    columns = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(gram_matrix(columns, Context()), columns.T @ columns, atol=1e-8)


@pytest.mark.parametrize("dependent", [0, 1])
def test_a_wide_matrix_is_inverted_by_halves(dependent):
    columns = np.random.default_rng(0).normal(size=(1500, 1101)).cumsum(axis=0)
    if dependent:
        columns[:, -1] = columns[:, 3] - columns[:, 700]
    gram = columns.T @ columns
    whitener, null_space = factorise(gram, Context())
    assert null_space.shape[1] == dependent
    assert not np.triu(whitener, 1).any()
    np.testing.assert_allclose(whitener.T @ whitener, np.linalg.pinv(gram, 1e-12), atol=1e-7)


def test_twins_with_holes_are_found_by_a_single_event():
    rng = np.random.default_rng(0)
    values = np.hstack([rng.normal(size=(3000, 2)), np.zeros((3000, 2))])
    values[1237, 2:] = 50, -50
    observed = rng.random(values.shape) > 0.02
    observed[1237] = True
    groups = find_twins(values, observed, np.arange(4), timeline_of([3000]), (-1, 0))
    assert [list(group) for group in groups] == [[2, 3]]

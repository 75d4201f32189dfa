"""Each stage of the default learner against an explicit computation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import graphst_jax as gj
from graphst_jax.recovery.discovery.confidence import SELECTED, TwoGroups
from graphst_jax.recovery.discovery.flows import _non_negative_fit
from graphst_jax.recovery.discovery.lagged import regression
from graphst_jax.recovery.discovery.lagged.dense import DenseModel
from graphst_jax.recovery.discovery.lagged.drivers import find_drivers
from graphst_jax.recovery.discovery.lagged.search import Search
from graphst_jax.recovery.discovery.lagged.terms import FIXED, OWN, WIDTH, Rows, Terms, moments
from graphst_jax.recovery.discovery.preparation.panel import Panel, normal_scores
from graphst_jax.recovery.discovery.preparation.shifts import remove_shifts
from graphst_jax.recovery.discovery.same_step.partials import partial_correlations, unit_rows


def test_the_moments_are_those_of_the_explicit_design_in_ragged_episodes():
    starts = np.isin(np.arange(40), [0, 1, 3, 12, 30])
    readings = np.random.default_rng(0).normal(size=(40, 3))
    age = gj.Series(tuple("abc"), readings, starts, np.zeros(40, int)).age
    panel, terms = Panel.of(readings, age), Terms.own_past(3)
    terms.put((np.array([0]), np.array([FIXED])), 2, 2, -1)
    found = moments(Rows.of(panel, 3), terms, np.arange(3)).products[0].sum(axis=0)

    later = np.flatnonzero(~starts)
    wanted = [(0, 1), (0, 2), (0, 3), (2, 2), (0, 0)]
    design = np.array([panel.values[n, later - lag] * (age[later] >= lag) for n, lag in wanted])
    places = [*range(OWN, FIXED + 1), WIDTH]
    np.testing.assert_allclose(found[np.ix_(places, places)], design @ design.T, atol=1e-4)


def test_a_regression_on_given_terms_is_least_squares_with_its_t_statistics():
    rng, steps = np.random.default_rng(0), 2000
    design = rng.normal(size=(steps, WIDTH)) + rng.normal(size=(steps, 1))
    target = design @ rng.normal(0, 0.02, WIDTH) + rng.normal(size=steps)
    table = np.column_stack([design, target])
    zeros = np.zeros((1, WIDTH))
    gram = table.T @ table / steps
    problem = regression.Problem(gram[None], np.array([float(steps)]), zeros, zeros == 0, zeros)
    fit = regression.stepwise(problem)

    weights, squares, *_ = np.linalg.lstsq(design, target)
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / (steps - WIDTH))
    np.testing.assert_allclose(fit.coefficients[0], weights, atol=1e-4)
    np.testing.assert_allclose(fit.z[0], weights / errors, rtol=0.02, atol=1e-3)


def test_the_jackknife_doubts_a_link_that_rests_on_one_stretch():
    values = np.random.default_rng(0).normal(size=(3000, 12))
    values[1:, 1] += 0.2 * values[:-1, 0]
    values[1001:1101, 3] += 4 * values[1000:1100, 2]
    search = Search(Panel.of(values, np.arange(3000)), 300)
    search.add_links(3)
    z = regression.jackknifed(search.problem(), search.products)
    steady, brief = ((n, np.abs(search.fit.z[n] * search.links[n]).argmax()) for n in (1, 3))
    assert min(search.fit.z[steady], search.fit.z[brief], z[steady]) > 5
    assert abs(z[brief]) < 2


@pytest.mark.parametrize("steps", [5, 50])
def test_partial_correlations_are_those_of_the_inverse(steps):
    rows = unit_rows(np.random.default_rng(0).normal(size=(8, steps)))
    inverse = np.linalg.inv(rows @ rows.T + 0.1 * np.eye(8))
    expected = np.eye(8) - inverse / np.sqrt(np.outer(np.diag(inverse), np.diag(inverse)))
    np.testing.assert_allclose(partial_correlations(rows, 0.1)[0], expected, atol=1e-4)


def test_the_dense_model_has_the_partial_correlations_of_least_squares():
    values = np.random.default_rng(0).normal(size=(3000, 12))
    values[1:, 1] += 0.4 * values[:-1, 0]
    model = DenseModel(Panel.of(values, np.arange(3000)))
    table = np.hstack([values[4 - lag : len(values) - lag] for lag in range(5)])
    inverse = np.linalg.inv(np.corrcoef(table.T))
    expected = -inverse / np.sqrt(np.outer(np.diag(inverse), np.diag(inverse)))
    np.testing.assert_allclose(model.partial[1, :, 0], expected[1, 12::12], atol=0.01)


def test_the_non_negative_fit_is_scipys():
    rng = np.random.default_rng(0)
    rows = unit_rows(rng.normal(size=(6, 200)) + rng.normal(size=200))
    weights = _non_negative_fit(rows, ~np.eye(6, 2, dtype=bool))[0]
    np.testing.assert_allclose(weights[1:, 0], optimize.nnls(rows[1:].T, rows[0])[0], atol=2e-3)


def test_a_hidden_driver_is_found_with_its_nodes_and_not_in_noise():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(12, 3000)).astype(np.float32)
    assert find_drivers(noise).count == 0
    noise[:6] += rng.normal(size=3000)
    expected = np.repeat([[np.sqrt(0.5)], [0]], 6, axis=0)
    np.testing.assert_allclose(np.abs(find_drivers(noise).loadings), expected, atol=0.06)


def test_a_shift_is_taken_out_and_a_drift_is_not():
    noise = np.random.default_rng(0).normal(size=(1000, 2))
    values = noise + np.column_stack([8 * (np.arange(1000) >= 400), np.linspace(0, 8, 1000)])
    assert remove_shifts(values).tolist() == [1, 0]
    np.testing.assert_allclose(values[:, 0], noise[:, 0], atol=0.1)


@given(st.integers(0, 2**31))
def test_normal_scores_ignore_any_rising_transform_and_keep_the_gaps(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((30, 3)) < 0.1, np.nan, rng.normal(size=(30, 3)))
    np.testing.assert_array_equal(normal_scores(np.exp(values)), normal_scores(values))
    np.testing.assert_array_equal(np.isnan(normal_scores(values)), np.isnan(values))


def least_selected(z):
    sizes = np.linspace(0, 20, 401)
    return sizes[TwoGroups.fit(z, len(z)).log_odds(sizes) >= special.logit(SELECTED)].min()


@given(st.integers(100, 20_000))
def test_clear_links_pass_and_without_company_the_bar_is_above_bonferronis(tests):
    chance = stats.norm.ppf((np.arange(tests) + 0.5) / tests)  # a draw may have company by luck
    assert stats.norm.isf(0.1 / tests) < least_selected(np.append(chance, [15, -20, 40])) < 15


@pytest.mark.parametrize("tests", [100, 3000])
def test_chance_alone_seldom_passes_the_bar(tests):
    draws = np.random.default_rng(0).normal(size=(60, tests))
    passed = [abs(z).max() >= least_selected(np.append(z, [15, -20, 40])) for z in draws]
    assert np.mean(passed) <= 0.1


def test_the_bar_comes_down_to_many_faint_links():
    chance = np.random.default_rng(0).normal(size=1000)
    assert least_selected(np.append(chance, np.linspace(4, 5, 30))) <= 4 < least_selected(chance)


def test_the_confidence_is_the_share_of_true_links_in_a_known_mixture():
    rng = np.random.default_rng(0)
    is_link = rng.random(200_000) < 0.05
    z = rng.normal(size=len(is_link)) + is_link * rng.uniform(2, 8, len(is_link))
    confidence = special.expit(TwoGroups.fit(z, len(z)).log_odds(z))
    assert is_link[abs(confidence - 0.8) < 0.1].mean() == pytest.approx(0.8, abs=0.05)

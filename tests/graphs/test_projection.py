import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import brentq, minimize

from graphst_jax.graphs.projection import project_box_budget

project = jax.jit(project_box_budget)
values = arrays(np.float32, 24, elements=st.floats(-8, 8, width=32))
budgets = st.floats(0, 30, width=32)


def test_a_case_that_chained_projections_get_wrong():
    result = project(np.array([3, 0.9, 0.8, -1], np.float32), 2.0)
    np.testing.assert_allclose(result, [1, 0.55, 0.45, 0], atol=1e-4)


@pytest.mark.parametrize("budget", [0.3, 2.0, 7.5, 100.0])
@pytest.mark.parametrize("scale", [0.1, 1, 5])
def test_equals_a_general_solver(scale, budget):
    y = np.random.default_rng(0).normal(0.2, scale, 24)
    solved = minimize(
        lambda x: np.sum((x - y) ** 2) / 2,
        np.zeros_like(y),
        jac=lambda x: x - y,
        bounds=[(0, 1)] * len(y),
        constraints={"type": "ineq", "fun": lambda x: budget - x.sum()},
        method="SLSQP",
        tol=1e-11,
    )
    assert solved.success
    np.testing.assert_allclose(project(y, budget), solved.x, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 1, 100])
def test_equals_a_root_finder_on_a_large_heavy_tailed_matrix(scale):
    y = scale * np.random.default_rng(1).standard_t(2, (300, 300))
    shift = brentq(lambda s: np.clip(y - s, 0, 1).sum() - 20, 0, y.max(), xtol=1e-12)
    np.testing.assert_allclose(
        project(y, 20.0), np.clip(y - shift, 0, 1), atol=2e-3 * min(scale, 1)
    )


@given(values, budgets)
def test_stays_in_the_box_and_the_budget(y, budget):
    x = np.asarray(project(y, budget))
    assert x.min() >= 0
    assert x.max() <= 1
    assert x.sum() <= budget * (1 + 2e-5) + 1e-30


@given(values, budgets)
def test_spends_all_that_it_can(y, budget):
    assert project(y, budget).sum() == pytest.approx(min(budget, y.clip(0, 1).sum()), abs=1e-3)


@given(values, budgets)
def test_is_idempotent(y, budget):
    once = project(y, budget)
    np.testing.assert_allclose(project(once, budget), once, atol=1e-5)


def test_lanes_with_different_budgets_are_independent():
    y = np.random.default_rng(2).normal(size=(3, 24)).astype(np.float32)
    limits = np.array([0, 2, 100], np.float32)
    np.testing.assert_allclose(
        jax.vmap(project)(y, limits), list(map(project, y, limits, strict=True)), atol=1e-5
    )

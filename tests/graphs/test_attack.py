import functools

import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from scipy import stats

from graphst_jax import Config
from graphst_jax.city.contrast import info_nce
from graphst_jax.city.networks import ConvolutionSum
from graphst_jax.graphs.block_attack import attack_block, flip, pair_uniform
from graphst_jax.graphs.propagation import adjacency_gradient, dense_propagation

NODES = 48
either_kind = pytest.mark.parametrize("directed", [False, True])


def attack(loss, key, block, features, **settings):
    budget = Config.preset("paper", **settings).budget
    return attack_block(functools.partial(adjacency_gradient, loss), block, features, key, budget)


def victim(directed):
    block = oracles.random_block(NODES, directed=directed, density=0.1)
    features = jax.random.normal(jax.random.key(0), (NODES, 16))
    encoder = ConvolutionSum(2)
    weights = encoder.init(jax.random.key(1), dense_propagation(block), features)
    anchors = encoder.apply(weights, dense_propagation(block), features)
    anchors += 0.3 * jax.random.normal(jax.random.key(2), anchors.shape)

    def loss(propagate, x):
        others = encoder.apply(weights, propagate, x)
        return info_nce(anchors, others, ~jnp.eye(NODES, dtype=bool), 0.4).mean()

    return loss, block, features


def test_flip_removes_edges_and_adds_typical_ones():
    block = oracles.random_block(8, directed=True)
    a, flips = block.adjacency, np.random.default_rng(0).random((8, 8)) * (1 - np.eye(8))
    expected = a * (1 - flips) + block.typical_weight * (a == 0) * flips
    np.testing.assert_allclose(flip(block, flips).adjacency, expected, atol=1e-6)


@either_kind
def test_keeps_to_its_budgets(directed):
    loss, block, features = victim(directed)
    flips, shift = jax.jit(lambda: attack(loss, None, block, features, edge_step=2000))()
    assert flips.sum() == pytest.approx(0.2 * (block.adjacency > 0).sum(), rel=1e-4)
    assert 0 <= flips.min() <= flips.max() <= 1
    assert not np.diag(flips).any()
    assert np.array_equal(flips, flips.T) == (not directed)
    assert np.abs(shift).max() == pytest.approx(0.04)


@either_kind
@pytest.mark.parametrize("part", [{}, {"feature_bound": 0}, {"edge_budget": 0}], ids=str)
def test_raises_the_loss_more_than_chance_with_the_same_budget(directed, part):
    loss, block, features = victim(directed)
    config = Config.preset("paper", **part)
    hurt = jax.jit(
        lambda flips, shift: loss(dense_propagation(flip(block, flips)), features + shift)
    )
    attacked = hurt(
        *jax.jit(lambda key: attack(loss, key, block, features, **part))(jax.random.key(3))
    )

    rng = np.random.default_rng(0)
    pairs = ~np.eye(NODES, dtype=bool) if directed else np.tri(NODES, k=-1, dtype=bool)
    budget = round(config.edge_budget * (block.adjacency[pairs] > 0).sum())
    for _ in range(50):
        flips = np.zeros((NODES, NODES), np.float32)
        flips.flat[rng.choice(np.flatnonzero(pairs), budget, replace=False)] = 1
        shift = config.feature_bound * rng.choice([-1.0, 1.0], features.shape)
        assert attacked > hurt(flips if directed else flips + flips.T, shift)


def test_rounding_is_bernoulli_in_the_relaxed_flips():
    loss, block, features = victim(False)
    relaxed = attack(loss, None, block, features).flips
    keys = jax.random.split(jax.random.key(0), 2000)
    flips = jax.jit(jax.vmap(lambda key: attack(loss, key, block, features).flips))(keys)
    assert set(np.unique(flips)) == {0, 1}
    np.testing.assert_array_equal(flips, flips.swapaxes(1, 2))
    np.testing.assert_allclose(flips.mean(0), relaxed, atol=0.05)
    independent = np.triu(relaxed * (1 - relaxed)).sum()
    assert np.triu(flips).sum((1, 2)).var() == pytest.approx(independent, rel=0.15)


def test_pair_draws_are_uniform_and_uncorrelated():
    draws = np.asarray(pair_uniform(jax.random.key(0), 400, symmetric=False))
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.01
    # Independent noise has a spectral norm of 2 σ √n; any row or column pattern exceeds it.
    assert np.linalg.norm(draws - 0.5, 2) < 1.05 * 2 * (400 / 12) ** 0.5

import chex
import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphst_jax.graphs.blocks import BlockCutter, to_jraph
from graphst_jax.graphs.patches import grow_patches
from graphst_jax.graphs.products import gram
from graphst_jax.graphs.propagation import adjacency_gradient, dense_propagation, sparse_propagation

either_kind = pytest.mark.parametrize("directed", [False, True])
X = np.random.default_rng(0).normal(size=(20, 5)).astype(np.float32)


def as_jraph(block):
    return to_jraph(sparse.csr_array(block.adjacency.T))


@either_kind
def test_dense_and_sparse_propagation_equal_the_formula(directed, monkeypatch):
    monkeypatch.setattr("graphst_jax.graphs.propagation._EDGES_AT_ONCE", 13)
    block = oracles.random_block(20, directed=directed)
    expected = oracles.normalised(block.adjacency) @ X
    np.testing.assert_allclose(dense_propagation(block)(X), expected, atol=1e-5)
    np.testing.assert_allclose(sparse_propagation(as_jraph(block), 20)(X), expected, atol=1e-5)


def test_messages_follow_the_edge():
    propagate = sparse_propagation(to_jraph(sparse.csr_array([[0, 3.0], [0, 0]])), 2)
    np.testing.assert_allclose(propagate(jnp.eye(2)), [[1 / 2, 0], [3 / 4, 1 / 2]])


@either_kind
def test_hand_written_gradients_equal_autodiff_of_the_formula(directed):
    block = oracles.random_block(20, directed=directed)

    def loss(propagate, x):
        return jnp.sum(jnp.sin(propagate(jnp.tanh(propagate(x)))))

    def plain(adjacency, x):
        looped = adjacency + jnp.eye(20)
        out_degree = looped.sum(0) if directed else looped.sum(1)
        return loss(lambda v: looped / jnp.sqrt(jnp.outer(looped.sum(1), out_degree)) @ v, x)

    def ours(adjacency, x):
        return loss(dense_propagation(block.replace(adjacency=adjacency)), x)

    edges, features = jax.jit(jax.grad(plain, (0, 1)))(block.adjacency, X)
    for got, expected in zip(
        (
            *jax.jit(jax.grad(ours, (0, 1)))(block.adjacency, X),
            *adjacency_gradient(loss, block, X),
        ),
        (edges, features, edges if directed else edges + edges.T, features),
        strict=True,
    ):
        np.testing.assert_allclose(got, expected, atol=1e-5)


SPARSE = oracles.random_block(20, directed=True, density=0.08)  # some nodes receive nothing
cut = jax.jit(BlockCutter.cut)


@given(st.permutations(range(20)))
def test_a_block_is_the_submatrix_with_whole_graph_degrees(order):
    nodes, whole = np.array(order[:7]), SPARSE.adjacency
    fullest = np.argsort(-(whole > 0).sum(1))[None, :7]
    block = cut(BlockCutter.index(as_jraph(SPARSE), fullest, directed=True), nodes)
    np.testing.assert_array_equal(block.adjacency, whole[np.ix_(nodes, nodes)])
    np.testing.assert_allclose(
        dense_propagation(block)(jnp.eye(7)),
        oracles.normalised(whole)[np.ix_(nodes, nodes)],
        atol=1e-6,
    )


def test_patches_are_connected_and_cover_the_graph():
    ring = sparse.csr_array(np.roll(np.eye(200), 1, axis=0) + np.roll(np.eye(200), -1, axis=0))
    patches = grow_patches(ring, size=10, count=80, rng=np.random.default_rng(0))
    assert set(patches.ravel()) == set(range(200))
    for patch in patches:
        assert len(set(patch)) == 10
        assert connected_components(ring[patch][:, patch])[0] == 1


def test_patches_fill_up_among_islands():
    patches = grow_patches(sparse.csr_array((9, 9)), size=4, count=5, rng=np.random.default_rng(0))
    assert [len(set(patch)) for patch in patches] == [4] * 5


def test_the_gram_matrix_has_the_gradient_of_a_plain_product():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(5, 3)), rng.normal(size=(5, 5))
    found = jax.value_and_grad(lambda x: (weights * gram(x)).sum())(rows)
    expected = jax.value_and_grad(lambda x: (weights * (x @ x.T)).sum())(rows)
    chex.assert_trees_all_close(found, expected, rtol=1e-5)

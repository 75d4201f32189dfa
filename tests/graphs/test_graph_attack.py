"""The attack on any jraph graph."""

import functools

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import oracles
import pytest
from refusals import refused
from scipy import sparse

import graphst_jax as gj
from graphst_jax.city.networks import ConvolutionSum
from graphst_jax.graphs.block_attack import attack_block, by_autodiff, flip
from graphst_jax.graphs.blocks import to_jraph
from graphst_jax.graphs.propagation import adjacency_gradient, dense_propagation, sparse_propagation

KEY = jax.random.key(0)


def random_graph(seed, nodes=20, edges=60, undirected=False):
    rng = np.random.default_rng(seed)
    pairs = np.column_stack(np.triu_indices(nodes, 1))
    senders, receivers = rng.choice(pairs, edges, replace=False).T
    weights = rng.uniform(0.5, 2, edges)
    if undirected:
        senders, receivers = np.append(senders, receivers), np.append(receivers, senders)
        weights = np.tile(weights, 2)
    features = rng.normal(size=(nodes, 3)).astype(np.float32)
    sizes = np.array([nodes]), np.array([len(weights)])
    return jraph.GraphsTuple(features, weights.astype(np.float32), receivers, senders, None, *sizes)


def loss(graph):
    """Propagates three times, at two widths, and adds up over the nodes."""
    propagate = sparse_propagation(graph, len(graph.nodes))
    return jnp.sum(jnp.sin(propagate(propagate(jnp.tanh(propagate(graph.nodes))[:, :2]))))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "budget", [gj.Budget(edge_step=2000.0), gj.Budget(features=0.3, norm="rms", edge_step=50.0)]
)
def test_agrees_with_the_dense_fast_path_on_the_built_in_encoder(directed, budget):
    block = oracles.random_block(16, directed=directed, density=0.2)
    weights = block.adjacency[block.adjacency > 0]
    nothing = jnp.zeros(16)
    block = block.replace(
        outside_in=nothing, outside_out=nothing, typical_weight=np.median(weights)
    )
    features, encoder = jax.random.normal(KEY, (16, 8)), ConvolutionSum(2)
    params = encoder.init(KEY, dense_propagation(block), features)

    def error(propagate, x):
        return jnp.mean(jnp.sin(encoder.apply(params, propagate, x)))

    graph = to_jraph(sparse.csr_array(np.asarray(block.adjacency).T))._replace(nodes=features)
    graph = gj.with_candidate_edges(graph, 16**2, undirected=not directed)
    general = jax.jit(
        lambda: gj.attack(
            lambda g: error(sparse_propagation(g, 16), g.nodes),
            graph,
            None,
            budget,
            undirected=not directed,
        )
    )()
    assert np.abs(general.edges - graph.edges).max() > 0.05
    for gradient in (
        functools.partial(adjacency_gradient, error),
        by_autodiff(lambda dense, x: error(dense_propagation(dense), x)),
    ):
        flips, shift = jax.jit(lambda g=gradient: attack_block(g, block, features, None, budget))()
        dense = flip(block, flips).adjacency
        np.testing.assert_allclose(general.edges, dense[graph.receivers, graph.senders], atol=2e-3)
        np.testing.assert_allclose(general.nodes, features + shift, atol=1e-3)


def test_vmapped_and_batched_attacks_equal_looped_ones():
    graphs = [gj.with_candidate_edges(random_graph(seed), 30) for seed in range(3)]
    keys, attack = jax.random.split(KEY, 3), jax.jit(functools.partial(gj.attack, loss))
    vmapped = jax.vmap(attack)(jax.tree.map(lambda *x: np.stack(x), *graphs), keys)
    batched = jraph.unbatch_np(jax.tree.map(np.array, attack(jraph.batch_np(graphs), None)))
    for row, (graph, key) in enumerate(zip(graphs, keys, strict=True)):
        np.testing.assert_allclose(vmapped.edges[row], attack(graph, key).edges, atol=1e-5)
        np.testing.assert_allclose(vmapped.nodes[row], attack(graph, key).nodes, atol=1e-5)
        np.testing.assert_allclose(batched[row].edges, attack(graph, None).edges, atol=1e-3)


@pytest.mark.parametrize("undirected", [False, True])
def test_each_graphs_budget_holds_after_rounding_and_is_used(undirected):
    parts = [
        random_graph(seed, edges=edges, undirected=undirected)
        for seed, edges in enumerate((20, 80))
    ]
    batch = gj.with_candidate_edges(jraph.batch_np(parts), 40, undirected=undirected)
    attack = jax.vmap(lambda key: gj.attack(loss, batch, key, undirected=undirected))
    attacked = jax.jit(attack)(jax.random.split(KEY, 50))
    flipped = np.split((attacked.edges == 0) != (batch.edges == 0), batch.n_edge[:1], axis=1)
    for flips, part in zip(flipped, parts, strict=True):
        assert flips.sum(axis=1).max() == round(0.2 * len(part.edges))
        assert flips.sum(axis=1).mean() > 0.15 * len(part.edges)
    assert np.abs(attacked.nodes - batch.nodes).max() == pytest.approx(0.04, rel=1e-3)
    one = batch._replace(edges=attacked.edges[0], nodes=attacked.nodes[0])
    assert loss(one) > loss(batch) + 1
    dense = sparse.coo_array((one.edges, (batch.senders, batch.receivers)), (40, 40)).toarray()
    assert np.array_equal(dense, dense.T) == undirected


def test_trees_of_features_are_attacked_and_whole_numbers_are_not():
    plain = random_graph(0)
    graph = plain._replace(
        nodes={"x": plain.nodes, "label": np.arange(20)}, edges={"vector": np.ones((60, 2))}
    )

    def total(graph):
        return graph.nodes["x"].sum() - graph.edges["vector"][:12].sum()

    attacked = gj.attack(total, graph, KEY)
    np.testing.assert_allclose(attacked.nodes["x"], plain.nodes + 0.04, atol=1e-6)
    np.testing.assert_array_equal(attacked.nodes["label"], np.arange(20))
    np.testing.assert_array_equal(attacked.edges["vector"][:, 1], np.arange(60) >= 12)


def test_candidates_are_new_distinct_pairs_within_their_own_graph():
    batch = gj.with_candidate_edges(jraph.batch_np([random_graph(0), random_graph(1)]), 25)
    assert batch.n_edge.tolist() == [85, 85]
    assert len(set(zip(batch.senders, batch.receivers, strict=True))) == 170
    assert (batch.senders // 20 == batch.receivers // 20).all()
    assert (batch.senders != batch.receivers).all()


def test_mistakes_are_named_before_anything_compiles():
    graph, none = random_graph(0), np.zeros(0, int)
    with refused("has no edges"):
        gj.attack(loss, graph._replace(senders=none, receivers=none, edges=none), KEY)
    with refused(r"must return a scalar, not shape \(20, 3\)"):
        gj.attack(lambda graph: graph.nodes, graph, KEY)
    with refused("must be a jraph.GraphsTuple"):
        gj.attack(loss, graph.nodes, KEY)

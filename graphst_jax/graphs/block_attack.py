"""The attack on a dense block, where any pair of nodes can be flipped."""

import dataclasses
from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp

from graphst_jax.graphs.ascent import Perturbation, ascend
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.budget import Budget
from graphst_jax.graphs.projection import project_box_budget

BlockGradient = Callable[[Block, jax.Array], tuple[jax.Array, jax.Array]]
"""From a block and its features to a loss's gradients in the adjacency and in the features. In an
undirected block, an entry is the gradient in the weight that both directions share."""


def flip(graph: Block, flips: jax.Array) -> Block:
    """A ∘ (1 − L) + w₀ [A = 0] ∘ L: removes flipped edges and adds flipped non-edges."""
    chex.assert_equal_shape([graph.adjacency, flips])
    return graph.replace(adjacency=graph.adjacency + _flip_change(graph) * flips)


def _flip_change(graph: Block) -> jax.Array:
    return jnp.where(graph.non_edges, graph.typical_weight, -graph.adjacency)


def attack_block(
    gradient: BlockGradient,
    graph: Block,
    features: jax.Array,
    key: jax.Array | None,
    budget: Budget,
) -> Perturbation:
    """Edge flips and a feature shift that raise the loss whose `gradient` is given.

    Each flip is drawn with its relaxed probability, so the edge budget holds in expectation;
    without a `key`, the probabilities are returned. Nothing that `gradient` closes over may carry a
    gradient itself, and the result carries none.
    """
    chex.assert_shape(features, (graph.size, None))
    graph, features = jax.lax.stop_gradient((graph, features))
    start = Perturbation(jnp.zeros_like(graph.adjacency), jnp.zeros_like(features))
    relaxed = ascend(_BlockTarget(gradient, graph, features), start, budget)
    if key is None:
        return relaxed
    chosen = pair_uniform(key, graph.size, symmetric=not graph.directed) < relaxed.flips
    return relaxed._replace(flips=chosen.astype(relaxed.flips.dtype))


@dataclasses.dataclass(frozen=True)
class _BlockTarget:
    block_gradient: BlockGradient
    graph: Block
    features: jax.Array

    def gradient(self, at: Perturbation | None) -> Perturbation:
        graph, features = self.graph, self.features
        if at is not None:
            graph, features = flip(graph, at.flips), features + at.shift
        in_adjacency, in_features = self.block_gradient(graph, features)
        return Perturbation(_flip_change(self.graph) * in_adjacency, in_features)

    def mean_size(self, flips: jax.Array) -> jax.Array:
        return jnp.abs(flips).mean()

    def project(self, flips: jax.Array, share: float) -> jax.Array:
        # A symmetric matrix holds each edge twice and each flip twice, so one formula serves both.
        return project_box_budget(flips, share * self.graph.edge_count)


def by_autodiff(loss: Callable[[Block, jax.Array], jax.Array]) -> BlockGradient:
    """For any loss. `adjacency_gradient` is faster for one that only propagates."""

    def gradient(graph: Block, features: jax.Array) -> tuple[jax.Array, jax.Array]:
        in_adjacency, in_features = jax.grad(
            lambda adjacency, x: loss(graph.replace(adjacency=adjacency), x), argnums=(0, 1)
        )(graph.adjacency, features)
        return in_adjacency if graph.directed else in_adjacency + in_adjacency.T, in_features

    return gradient


def pair_uniform(key: jax.Array, nodes: int, *, symmetric: bool) -> jax.Array:
    """(nodes, nodes) draws from [0, 1), one per pair if `symmetric`.

    Hashes the sum of a random word per row and per column (MurmurHash3's finaliser). A Threefry
    draw for every pair would cost as much as four of the step's large products.
    """
    rows, columns = jax.random.bits(key, (2, nodes), jnp.uint32)
    word = rows[:, None] + (rows if symmetric else columns)
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        word = (word ^ (word >> shift)) * jnp.uint32(multiplier)
    return (word >> 8).astype(jnp.float32) / 2**24

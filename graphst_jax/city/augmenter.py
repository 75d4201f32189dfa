"""The variational augmenter (Eq. 3): noisy node vectors, and a graph decoded from them."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from flax import linen as nn

from graphst_jax.city.networks import MLP
from graphst_jax.graphs.block_attack import pair_uniform
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.products import gram

_DROPPED = 0.2
_LARGEST_SIZE, _LARGEST_MEAN_SIZE = 3.0, 1.6  # of a node's embedding, as a root mean square
_LARGEST_LOG_STD = 4.5


class Posterior(NamedTuple):
    """What the reconstruction term needs of a variational augmenter.

    Attributes:
        mean: (nodes, width).
        log_std: (nodes, width).
        logits: (nodes, nodes) evidence that a pair is linked, at even prior odds.
    """

    mean: jax.Array
    log_std: jax.Array
    logits: jax.Array


class Augmentation(NamedTuple):
    """What an augmenter returns, for the encoder to see in place of the clean graph.

    Attributes:
        graph: A block, whose `adjacency` is (nodes, nodes).
        features: (nodes, width) inputs of the encoder.
        posterior: A variational augmenter's distribution, which the term `reconstruction` reads.

    Example:
        >>> import graphst_jax as gj
        >>> def without_edges(key, graph, clean):
        ...     return gj.Augmentation(graph.replace(adjacency=0 * graph.adjacency), clean)
        >>> city = gj.synthetic_city(16).to_city(slots=2)
        >>> gj.pretrain(city, augmenter=without_edges, steps=0).embeddings.shape
        (16, 96)
    """

    graph: Block
    features: jax.Array
    posterior: Posterior | None = None


Augmenter = Callable[[jax.Array, Block, jax.Array], Augmentation]
"""(key, graph, clean embeddings) → one augmentation. A function, or a Flax module."""


class VariationalAugmenter(nn.Module):
    """Samples Z = mean(H) + std(H) ∘ noise, and reweighs the graph by η(Z)."""

    @nn.compact
    def __call__(self, key: jax.Array, graph: Block, clean: jax.Array) -> Augmentation:
        chex.assert_shape(clean, (graph.size, None))
        width, clean = clean.shape[1], _within_range(clean)
        mean = MLP(width, name="mean")(clean)
        log_std = jnp.minimum(MLP(width, name="log_std")(clean) - 1, _LARGEST_LOG_STD)
        sample = mean + jnp.exp(log_std) * jax.random.normal(key, clean.shape, clean.dtype)
        offset = self.param("offset", nn.initializers.zeros, ())
        centred = (sample - sample.mean(axis=0)) / width**0.25
        logits = gram(centred) + offset
        return Augmentation(decode_graph(graph, logits), sample, Posterior(mean, log_std, logits))


def _within_range(clean: jax.Array) -> jax.Array:
    """Scales the nodes down to a size of 1 as soon as a block's outgrow the usual range.

    A node's size grows with the root of its degree and with the encoder's depth, and the standard
    deviation is exponential in it. A region's POI node is linked to each of its time slots.
    """
    sizes = jnp.sqrt(jnp.mean(clean**2, axis=1, keepdims=True) + 1e-12)
    excess = jnp.maximum(sizes.max() / _LARGEST_SIZE, sizes.mean() / _LARGEST_MEAN_SIZE) - 1
    strength = jax.lax.stop_gradient(jnp.clip(10 * excess, 0, 1))
    return clean / jnp.maximum(sizes, 1) ** strength


def drop_at_random(key: jax.Array, graph: Block, features: jax.Array) -> Augmentation:
    """An augmenter with nothing to learn: a fifth of the edges and of the features are dropped."""
    edge_key, feature_key = jax.random.split(key)
    kept = pair_uniform(edge_key, graph.size, symmetric=not graph.directed) >= _DROPPED
    shown = jax.random.bernoulli(feature_key, 1 - _DROPPED, features.shape)
    return Augmentation(graph.replace(adjacency=graph.adjacency * kept), features * shown)


def decode_graph(graph: Block, logits: jax.Array) -> Block:
    """η: an edge keeps σ(logit) of its weight; a non-edge must also beat the odds against edges."""
    chex.assert_equal_shape([graph.adjacency, logits])
    edges, non_edges = graph.edges, graph.non_edges
    log_odds = jnp.log((graph.edge_count + 1) / (graph.non_edge_count + 1))
    weight = jnp.where(non_edges, graph.typical_weight, graph.adjacency)
    return graph.replace(adjacency=weight * nn.sigmoid(logits + jnp.where(edges, 0, log_odds)))

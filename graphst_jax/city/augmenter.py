"""The variational augmenter (Eq. 3): noisy node vectors, and a graph decoded from them."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from flax import linen as nn

from graphst_jax.city.attack import pair_uniform
from graphst_jax.city.networks import MLP
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.products import product

_DROPPED = 0.2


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
    """A graph and (nodes, width) features for the encoder to see in place of the clean ones."""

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
        width = clean.shape[1]
        mean = MLP(width, name="mean")(clean)
        log_std = MLP(width, name="log_std")(clean) - 1
        sample = mean + jnp.exp(log_std) * jax.random.normal(key, clean.shape, clean.dtype)
        offset = self.param("offset", nn.initializers.zeros, ())
        centred = (sample - sample.mean(axis=0)) / width**0.25
        logits = product(centred, centred.T) + offset
        return Augmentation(decode_graph(graph, logits), sample, Posterior(mean, log_std, logits))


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
    log_odds = jnp.log((edges.sum() + 1) / (non_edges.sum() + 1))
    weight = jnp.where(non_edges, graph.typical_weight, graph.adjacency)
    return graph.replace(adjacency=weight * nn.sigmoid(logits + jnp.where(edges, 0, log_odds)))

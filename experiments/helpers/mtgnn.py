"""A small forecaster after MTGNN (Wu et al., 2020), which learns its graph as it goes."""

import jax
import jax.numpy as jnp
from flax import linen as nn

from graphst_jax.recovery.metro.article import keep_largest

WINDOW = 5
_CHANNELS, _EMBEDDING = 16, 16
_KERNELS = (2, 3)
_HOPS, _RETAINED = 2, 0.05
_SATURATION = 3.0


class GraphLearning(nn.Module):
    """Its scores are antisymmetric, so a pair of nodes can be linked in one direction only."""

    nodes: int
    top_k: int

    @nn.compact
    def __call__(self) -> jax.Array:
        def side(name: str) -> jax.Array:
            vectors = self.param(name, nn.initializers.normal(0.1), (self.nodes, _EMBEDDING))
            return jnp.tanh(_SATURATION * nn.Dense(_EMBEDDING)(vectors))

        scores = side("source") @ side("target").T
        return keep_largest(nn.relu(jnp.tanh(_SATURATION * (scores - scores.T))), self.top_k)


class MixHop(nn.Module):
    """Propagates (..., nodes, channels) a few hops, and mixes what each hop gives."""

    @nn.compact
    def __call__(self, features: jax.Array, adjacency: jax.Array) -> jax.Array:
        looped = adjacency + jnp.eye(len(adjacency))
        hops = [features]
        for _ in range(_HOPS):
            moved = jnp.einsum("st,...sc->...tc", looped / looped.sum(axis=0), hops[-1])
            hops.append(_RETAINED * features + (1 - _RETAINED) * moved)
        return nn.Dense(_CHANNELS)(jnp.concatenate(hops, axis=-1))


class Inception(nn.Module):
    """Convolutions of several lengths along the time of (batch, time, nodes, channels)."""

    @nn.compact
    def __call__(self, features: jax.Array) -> jax.Array:
        length = features.shape[1] - max(_KERNELS) + 1
        shifted = [features[:, start : start + length] for start in range(max(_KERNELS))]
        parts = [
            nn.Dense(_CHANNELS // len(_KERNELS))(jnp.concatenate(shifted[-size:], axis=-1))
            for size in _KERNELS
        ]
        return jnp.concatenate(parts, axis=-1)


class MTGNN(nn.Module):
    top_k: int

    @nn.compact
    def __call__(self, window: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The next (batch, nodes) step after (batch, WINDOW, nodes) readings, and the graph."""
        adjacency = GraphLearning(window.shape[2], self.top_k)()

        def skip(features: jax.Array) -> jax.Array:
            by_node = features.swapaxes(1, 2)
            return nn.Dense(2 * _CHANNELS)(by_node.reshape(*by_node.shape[:2], -1))

        features = nn.Dense(_CHANNELS)(window[..., None])
        skipped = skip(features)
        while features.shape[1] > 1:
            gated = jnp.tanh(Inception()(features)) * nn.sigmoid(Inception()(features))
            skipped += skip(gated)
            mixed = MixHop()(gated, adjacency) + MixHop()(gated, adjacency.T)
            features = mixed + features[:, -mixed.shape[1] :]
            features = nn.LayerNorm(reduction_axes=(1, 2, 3), feature_axes=(2, 3))(features)
        hidden = nn.relu(nn.Dense(2 * _CHANNELS)(nn.relu(skipped + skip(features))))
        return nn.Dense(1)(hidden)[..., 0], adjacency

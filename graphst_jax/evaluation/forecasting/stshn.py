"""ST-SHN (Xia et al., 2021), with a projection of each region's vector added to its start."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from flax import linen as nn

HISTORY = 30
_HEAD_WIDTH, _SPATIAL_LAYERS, _TEMPORAL_LAYERS = 4, 2, 7
_LANES = 8
# XLA would otherwise compute a region's values again for each of its links.
_kept = jax.lax.optimization_barrier
_GLOROT = nn.initializers.glorot_uniform()


class Neighbours(NamedTuple):
    """Each region's links to those it touches and to itself, weighing 1 / √(both degrees)."""

    receivers: np.ndarray
    senders: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, touching: np.ndarray) -> Self:
        receivers, senders = np.nonzero(touching | np.eye(len(touching), dtype=bool))
        degrees = np.bincount(receivers)
        return cls(receivers, senders, (degrees[receivers] * degrees[senders]) ** -0.5)


def _activate(x: jax.Array) -> jax.Array:
    return nn.leaky_relu(x, 0.1)


class Messages(nn.Module):
    """Each category of a region attends to the categories of each neighbour."""

    @nn.compact
    def __call__(self, asking: jax.Array, told: jax.Array, graph: Neighbours) -> jax.Array:
        regions, categories, width, _ = asking.shape
        maps = self.param("maps", nn.initializers.glorot_uniform(batch_axis=0), (3, width, width))

        def along(matrix: jax.Array, x: jax.Array, ends: np.ndarray) -> jax.Array:
            """(links, categories, head width, heads × days)."""
            mapped = jnp.einsum("de,rcet->rcdt", matrix, x)
            return _kept(mapped.reshape(regions, categories, _HEAD_WIDTH, -1))[ends]

        query = along(maps[0] / _HEAD_WIDTH**0.5, asking, graph.receivers)
        key, value = (along(matrix, told, graph.senders) for matrix in maps[1:])
        shares = nn.softmax(_products(query, key), axis=2)
        messages = _products(shares, value.swapaxes(1, 2)) * graph.weights[:, None, None, None]
        received = jraph.segment_sum(messages, graph.receivers, regions)
        return _activate(_kept(received)).reshape(asking.shape)


@jax.custom_vjp
def _products(left: jax.Array, right: jax.Array) -> jax.Array:
    """`likt,ljkt->lijt`, written out. For such tiny matrices, XLA's own forms are slower."""
    terms = [left[:, :, None, k] * right[:, None, :, k] for k in range(left.shape[2])]
    return _kept(sum(terms[1:], terms[0]))


def _products_backward(
    operands: tuple[jax.Array, ...], cotangent: jax.Array
) -> tuple[jax.Array, ...]:
    left, right = (operand.swapaxes(1, 2) for operand in operands)
    return _products(cotangent, right), _products(cotangent.swapaxes(1, 2), left)


_products.defvjp(lambda left, right: (_products(left, right), (left, right)), _products_backward)


class STSHN(nn.Module):
    """`scale` is a share of the published width. Arrays are (regions, categories, width, days)."""

    scale: float

    @nn.compact
    def __call__(self, history: jax.Array, graph: Neighbours, vectors: jax.Array) -> jax.Array:
        """From (30, regions, categories) standardised counts to the next day's raw ones."""
        days, regions, categories = history.shape
        # Whole vector registers are faster, and a day never hears from a later one.
        history = jnp.pad(history, [(0, -days % _LANES), (0, 0), (0, 0)])
        width = _HEAD_WIDTH * max(1, round(4 * self.scale))
        kinds, readout = (self.param(n, _GLOROT, (categories, width)) for n in ("kinds", "readout"))
        hyperedges = self.param("hyperedges", _GLOROT, (8 * width, regions))
        x = history.transpose(1, 2, 0)[:, :, None] * kinds[..., None]
        total = x = x + nn.Dense(width, use_bias=False)(vectors)[:, None, :, None]
        for _ in range(_SPATIAL_LAYERS):
            x = Messages()(x, x, graph)
            pooled = _activate(jnp.tensordot(hyperedges, x, 1))
            x = _kept(x + _activate(_kept(jnp.tensordot(hyperedges.T, pooled, 1))))
            total += x
        total = x = total / _SPATIAL_LAYERS
        for _ in range(_TEMPORAL_LAYERS):
            from_day_before = Messages()(x, jnp.roll(x, 1, axis=-1), graph)
            x = jnp.where(jnp.arange(len(history)) == 0, _activate(x), from_day_before)
            total += x
        return jnp.sum(total[..., :days].mean(axis=-1) / _TEMPORAL_LAYERS * readout, axis=-1)

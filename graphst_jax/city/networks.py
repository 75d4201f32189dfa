"""The learned parts that every objective shares."""

import chex
import jax
import jax.numpy as jnp
from flax import linen as nn

from graphst_jax.graphs.propagation import Propagate


class MLP(nn.Module):
    """Two layers: `width` hidden units, then `outputs` (or `width`) linear ones."""

    width: int
    outputs: int | None = None

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        hidden = nn.relu(nn.Dense(self.width, name="hidden")(x))
        return nn.Dense(self.outputs or self.width, name="output")(hidden)


class RegionFeatures(nn.Module):
    """The encoder's input X: an MLP on each region, then self-attention among its neighbours."""

    width: int

    @nn.compact
    def __call__(self, neighbourhoods: jax.Array) -> jax.Array:
        """Maps (regions, neighbours, inputs), each region itself first, to (regions, width)."""
        chex.assert_rank(neighbourhoods, 3)
        embedded = MLP(self.width, name="mlp")(neighbourhoods)
        own = embedded[:, 0]
        # One head has one query per region, so the keys' and values' maps fold into these two.
        query = nn.Dense(self.width, use_bias=False, name="query")(own)
        attention = nn.softmax(jnp.sum(query[:, None] * embedded, axis=-1) / self.width**0.5)
        context = jnp.sum(attention[..., None] * embedded, axis=1)
        return own + nn.Dense(self.width, use_bias=False, name="value")(context)


class ConvolutionSum(nn.Module):
    """Eq. 2: the sum of the input and of every graph convolution's output."""

    layers: int

    @nn.compact
    def __call__(self, propagate: Propagate, features: jax.Array) -> jax.Array:
        """Maps (nodes, width) to (nodes, width), on a sparse graph or a dense block alike."""
        chex.assert_rank(features, 2)
        total = hidden = features
        for layer in range(self.layers):
            transform = nn.Dense(
                features.shape[1],
                use_bias=False,
                kernel_init=nn.initializers.he_normal(),
                name=f"layer_{layer}",
            )
            hidden = nn.relu(propagate(transform(hidden)))
            total += hidden
        return total

"""The default's learned parts. Their last layers start at zero, so the whole starts as linear."""

import jax
import jax.numpy as jnp
from flax import linen as nn

from graphst_jax.graphs.propagation import Propagate

_HIDDEN = 256
_GAIN = (
    0.1  # Adam's steps are of one size, and a correction should be small beside what it corrects
)


class Denoiser(nn.Module):
    """The encoder's input X: the best linear map of a region's inputs, and a learned correction."""

    @nn.compact
    def __call__(self, values: jax.Array, fixed: jax.Array, axes: jax.Array) -> jax.Array:
        """From (nodes, ·) `values` and `fixed` inputs, with (inputs, width) principal `axes`."""
        inputs, width = jnp.hstack([values, fixed]), axes.shape[1]
        linear = inputs @ axes
        hidden = nn.relu(nn.Dense(_HIDDEN, name="hidden")(inputs))
        correct = nn.Dense(width, kernel_init=nn.initializers.zeros, name="correction")
        return linear + _GAIN * correct(jnp.hstack([hidden, linear]))


class ResidualEncoder(nn.Module):
    """Eq. 2's graph convolutions, added to the input through a linear layer."""

    layers: int

    @nn.compact
    def __call__(self, propagate: Propagate, features: jax.Array) -> jax.Array:
        hidden, outputs, width = features, [], features.shape[1]
        for layer in range(self.layers):
            transform = nn.Dense(
                width, kernel_init=nn.initializers.he_normal(), name=f"layer_{layer}"
            )
            hidden = nn.relu(propagate(transform(hidden)))
            outputs.append(hidden)
        correct = nn.Dense(width, kernel_init=nn.initializers.zeros, name="correction")
        return features + _GAIN * correct(jnp.hstack(outputs)) / self.layers

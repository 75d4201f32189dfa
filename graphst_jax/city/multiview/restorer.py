"""Restores a source that a region lacks, from its other sources, its place and its neighbours."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from flax import struct

from graphst_jax.city.record import Restoration

_HIDDEN_SHARE = 0.4
_NOISE = 0.1  # on every clue, which acts as a ridge: a city has few regions to learn from
_FLAG = 0.3
_GAIN = 6.0  # it starts from zero, and has only the encoder's few, small steps to get there


class SourceValues(struct.PyTreeNode):
    """What is known of each region.

    Attributes:
        values: (regions, sources, components), centred, with a mean squared length of 1.
        seen: (regions, sources). Where it is false, `values` is zero, which is the mean.
        place: (regions, features) its position; no features without geography.
        around: (regions, features) the values of the nearest regions that have each source.
    """

    values: jax.Array | np.ndarray
    seen: jax.Array | np.ndarray
    place: jax.Array | np.ndarray
    around: jax.Array | np.ndarray

    def __getitem__(self, rows: jax.Array) -> Self:
        return jax.tree.map(lambda array: array[rows], self)

    def inputs(self) -> jax.Array:
        """(regions, inputs) for the encoder, with a mean square of about 1."""
        joined = jnp.hstack([self.values.reshape(len(self.seen), -1), self.place])
        return joined * np.sqrt(
            joined.shape[1] / (self.seen.shape[1] + 0.5 * bool(self.place.size))
        )

    def profile(self, spreads: jax.Array | np.ndarray) -> jax.Array:
        """(regions, features), each source at its own weight, and whether it was empty."""
        weighted = (self.values * spreads[:, None]).reshape(len(self.seen), -1)
        return jnp.hstack([weighted, self.place, _FLAG * ~self.seen])


class Restorer(nn.Module):
    """Linear, since a hidden layer restored less well. Untrained, it fills in the mean."""

    @nn.compact
    def __call__(self, regions: SourceValues, noise_key: jax.Array | None = None) -> jax.Array:
        count, sources, components = regions.values.shape
        known = (regions.values * regions.seen[..., None]).reshape(count, -1)
        clues = jnp.hstack([known, _FLAG * regions.seen, regions.place, regions.around])
        if noise_key is not None:
            clues += _NOISE * jax.random.normal(noise_key, clues.shape)
        linear = nn.Dense(sources * components, kernel_init=nn.initializers.zeros)
        return _GAIN * linear(clues).reshape(regions.values.shape)

    def rehearse(self, regions: SourceValues, key: jax.Array) -> Restoration:
        """Hides some of what is known, and restores it."""
        hide_key, noise_key = jax.random.split(key)
        hidden = regions.seen & jax.random.bernoulli(hide_key, _HIDDEN_SHARE, regions.seen.shape)
        restored = self(regions.replace(seen=regions.seen & ~hidden), noise_key)
        return Restoration(jnp.asarray(regions.values), restored, jnp.asarray(hidden))

    def complete(self, regions: SourceValues) -> SourceValues:
        values = jnp.where(regions.seen[..., None], regions.values, self(regions))
        return regions.replace(values=values)

"""The contrastive loss of Eq. 4 and 7."""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp

Contrast = Callable[[jax.Array, jax.Array, jax.Array, float], jax.Array]
"""(anchors, others, negatives mask, temperature) → one loss per row, as `info_nce`."""


def normalise(x: jax.Array) -> jax.Array:
    """Rows of unit length. A zero row stays zero, with a finite gradient."""
    return x * jax.lax.rsqrt(jnp.sum(x * x, axis=-1, keepdims=True) + 1e-12)


def cosine(first: jax.Array, second: jax.Array) -> jax.Array:
    """The cosine between matching rows."""
    return jnp.sum(normalise(first) * normalise(second), axis=-1)


def info_nce(
    anchors: jax.Array, others: jax.Array, negatives: jax.Array, temperature: float
) -> jax.Array:
    """For each anchor, −log of the softmax share of its own row of `others`, by cosine.

    Args:
        anchors: (rows, width).
        others: (rows, width); row i is the positive of anchor i.
        negatives: (rows, rows) mask of the others that compete with it; False on the diagonal.
        temperature: τ, at least 0.02. Cosines are bounded, so exp then needs no running maximum.
    """
    chex.assert_rank(anchors, 2)
    chex.assert_equal_shape([anchors, others])
    chex.assert_shape(negatives, (len(anchors), len(anchors)))
    anchors, others = normalise(anchors) / temperature, normalise(others)
    positive = jnp.sum(anchors * others, axis=-1)
    rivals = jnp.where(negatives, jnp.exp(anchors @ others.T), 0).sum(axis=1)
    return jnp.log(jnp.exp(positive) + rivals) - positive

"""The contrastive loss of Eq. 4 and 7."""

from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp

from graphst_jax.graphs.products import product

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
        negatives: (rows, rows) symmetric mask of the pairs that compete; False on the diagonal.
        temperature: τ, at least 0.02. Cosines are bounded, so exp then needs no running maximum.
    """
    chex.assert_rank(anchors, 2)
    chex.assert_equal_shape([anchors, others])
    chex.assert_shape(negatives, (len(anchors), len(anchors)))
    anchors, others = normalise(anchors) / temperature, normalise(others)
    positive = jnp.sum(anchors * others, axis=-1)
    return jnp.log(jnp.exp(positive) + _negatives_sum(anchors, others, negatives)) - positive


def _negative_shares(anchors: jax.Array, others: jax.Array, negatives: jax.Array) -> jax.Array:
    """(others, anchors): this way round, the gradient in `others` needs no transposed product."""
    return jnp.where(negatives, jnp.exp(product(others, anchors.T)), 0)


@jax.custom_vjp
def _negatives_sum(anchors: jax.Array, others: jax.Array, negatives: jax.Array) -> jax.Array:
    """Σ exp(anchor · other) over each anchor's negatives."""
    return _negative_shares(anchors, others, negatives).sum(axis=0)


def _negatives_sum_forward(anchors: jax.Array, others: jax.Array, negatives: jax.Array) -> Any:
    shares = _negative_shares(anchors, others, negatives)
    return shares.sum(axis=0), (anchors, others, shares)


def _negatives_sum_backward(saved: Any, cotangent: jax.Array) -> Any:
    """Scales thin matrices where autodiff would scale the square one."""
    (anchors, others, shares), cotangent = saved, cotangent[:, None]
    return cotangent * product(shares.T, others), product(shares, cotangent * anchors), None


_negatives_sum.defvjp(_negatives_sum_forward, _negatives_sum_backward)

"""Partial correlations, with errors that allow for bursts of noise."""

import functools

import jax
import jax.numpy as jnp

product = functools.partial(jnp.matmul, precision="highest")

_RIDGE = 1e-3
_TINY = 1e-20


def inverse_scales(covariance: jax.Array) -> jax.Array:
    return jax.lax.rsqrt(jnp.maximum(jnp.diag(covariance), _TINY))


def ridge_inverse(covariance: jax.Array, samples: float) -> jax.Array:
    """The precision matrix, with a ridge that grows as the samples run short."""
    scales = jnp.outer(inverse_scales(covariance), inverse_scales(covariance))
    ridge = _RIDGE + (len(covariance) / samples) ** 2
    inverse = jnp.linalg.inv(jnp.fill_diagonal(covariance * scales, 1 + ridge, inplace=False))
    return (inverse + inverse.T) / 2 * scales


def partial_correlations(precision: jax.Array) -> jax.Array:
    return -precision * jnp.outer(inverse_scales(precision), inverse_scales(precision))


def correlation_variances(left: jax.Array, right: jax.Array, samples: float) -> jax.Array:
    """Of the correlation of each row of `left` with each of `right`, were they unrelated.

    It is 1 / samples, or more for rows whose large values coincide.
    """

    def shares(rows: jax.Array) -> jax.Array:
        return rows**2 / jnp.maximum(jnp.sum(rows**2, axis=1, keepdims=True), _TINY)

    return jnp.maximum(product(shares(left), shares(right).T), 1 / samples)

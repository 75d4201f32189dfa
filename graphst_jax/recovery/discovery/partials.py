"""Partial correlations, with errors that allow for bursts of noise."""

import functools
from collections.abc import Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np

product = functools.partial(jnp.matmul, precision="highest")

BLOCK = 1024
_RIDGE = 1e-3
_TINY = 1e-20


def correlations(covariance: jax.Array) -> jax.Array:
    return covariance * scales(covariance)


def scales(covariance: jax.Array) -> jax.Array:
    """What turns each entry into a correlation."""
    inverse = jax.lax.rsqrt(jnp.maximum(jnp.diag(covariance), _TINY))
    return jnp.outer(inverse, inverse)


@jax.jit
def ridge_inverse(covariance: jax.Array, samples: float) -> jax.Array:
    """The precision matrix, with a ridge that grows as the samples run short.

    Its correlations are the partial correlations with their sign turned.
    """
    ridge = _RIDGE + (len(covariance) / samples) ** 2
    inverse = jnp.linalg.inv(jnp.fill_diagonal(correlations(covariance), 1 + ridge, inplace=False))
    return (inverse + inverse.T) / 2 * scales(covariance)


def covariance_of(blocks: Iterable[np.ndarray]) -> jax.Array:
    """Sums of products of the rows of (rows, steps) blocks, so no long series is copied."""
    return _summed(_products(block) for block in blocks)


def correlation_variances(
    blocks: Iterable[np.ndarray], mixing: jax.Array, count: int, samples: float
) -> jax.Array:
    """Of the correlation of each row of `mixing @ block` with its first `count`, if unrelated.

    It is 1 / samples, or more for rows whose large values coincide.
    """
    return _normalised(_summed(_square_products(mixing, block, count) for block in blocks), samples)


def blocks_of(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (padded(rows[:, start : start + BLOCK]) for start in range(0, rows.shape[1], BLOCK))


def padded(block: np.ndarray) -> np.ndarray:
    """Zeros add nothing to a sum, and blocks of one shape compile once."""
    return np.pad(block, [(0, 0), (0, BLOCK - block.shape[1])])


def _summed(parts: Iterable[jax.Array]) -> jax.Array:
    # Waiting keeps the blocks from piling up ahead of the device.
    return functools.reduce(lambda total, part: (total + part).block_until_ready(), parts)


@jax.jit
def _products(block: jax.Array) -> jax.Array:
    return product(block, block.T)


@functools.partial(jax.jit, static_argnames="count")
def _square_products(mixing: jax.Array, block: jax.Array, count: int) -> jax.Array:
    """The last column holds each row's own sum of squares."""
    squares = product(mixing, block) ** 2
    return product(squares, jnp.vstack([squares[:count], jnp.ones(BLOCK)]).T)


@jax.jit
def _normalised(sums: jax.Array, samples: float) -> jax.Array:
    own = jnp.maximum(sums[:, -1:], _TINY)
    return jnp.maximum(sums[:, :-1] / own / own[: sums.shape[1] - 1].T, 1 / samples)

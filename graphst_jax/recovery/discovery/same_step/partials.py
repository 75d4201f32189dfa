"""Partial correlations, and their errors by the jackknife."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_factor, cho_solve

from graphst_jax.recovery.discovery.lagged.terms import PARTS
from graphst_jax.recovery.least_squares import product

_LEAST_RIDGE = 1e-3
_BATCH_READINGS = 2**17

PairFunction = Callable[[jax.Array, jax.Array], jax.Array]


def ridge_for(rows: int, samples: float) -> float:
    """Next to none while samples are plenty, so that it makes no link."""
    return _LEAST_RIDGE + (rows / samples) ** 2


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each of length 1."""
    lengths = np.sqrt(np.einsum("nt,nt->n", rows, rows)).clip(1e-12)
    return (rows / lengths[:, None]).astype(np.float32, copy=False)


@jax.jit
def partial_correlations(rows: jax.Array, ridge: jax.Array | float) -> tuple[jax.Array, jax.Array]:
    """Of (nodes, steps) `rows` of length at most 1, with one `ridge` or one for each.

    Returns:
        The (nodes, nodes) partial correlations, with a zero diagonal, and the rows' unique parts.
        By chance, a partial correlation varies as the sum of the products of two of those.
    """
    scaled = rows / jnp.sqrt(jnp.broadcast_to(ridge, len(rows)))[:, None]
    unique, inverse = _unique_and_inverse(scaled)
    scales = jax.lax.rsqrt(jnp.diag(inverse))[:, None]
    return jnp.where(
        jnp.eye(len(rows), dtype=bool), 0, -inverse * scales * scales.T
    ), unique * scales


@jax.jit
def partials_alone(rows: jax.Array, ridge: float) -> jax.Array:
    """The same without the unique parts, which would double the work."""
    return partial_correlations(rows, ridge)[0]


@jax.jit
def unique_parts(rows: jax.Array, ridge: float) -> jax.Array:
    """What each row has that the others lack, up to its scale."""
    return _unique_and_inverse(rows / jnp.sqrt(ridge))[0]


def _unique_and_inverse(rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    def inverse_of(gram: jax.Array) -> jax.Array:
        identity = jnp.eye(len(gram))
        return cho_solve(cho_factor(gram + identity), identity)

    if len(rows) <= rows.shape[1]:
        inverse = inverse_of(product(rows, rows.T))
        return product(inverse, rows), inverse
    unique = product(rows, inverse_of(product(rows.T, rows)))  # Woodbury's identity
    return unique, jnp.eye(len(rows)) - product(unique, rows.T)


def agreed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller of two z-scores of one sign, and zero where the signs differ."""
    return np.sign(one) * np.clip(np.sign(one) * other, 0, np.abs(one))


def jackknifed(rows: np.ndarray | jax.Array, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's transform of each pair's correlation, and its variance across the parts."""
    correlation, variance = by_pair(_jackknife, rows, pairs).T
    return correlation, variance


def by_pair(function: PairFunction, rows: np.ndarray | jax.Array, pairs: np.ndarray) -> np.ndarray:
    """`function` of the two rows of each of (pairs, 2). A third column delays the first row."""
    size, on_device = int(np.clip(_BATCH_READINGS // rows.shape[1], 1, 256)), jnp.asarray(rows)
    triples = np.pad(pairs, [(0, 0), (0, 3 - pairs.shape[1])]).astype(np.int32)
    batches = np.resize(triples, (max(1, -(-len(pairs) // size)), size, 3))
    return np.concatenate([_mapped(function, on_device, batch) for batch in batches])[: len(pairs)]


@jax.jit(static_argnums=0)
def _mapped(function: PairFunction, rows: jax.Array, triples: jax.Array) -> jax.Array:
    def one(source: jax.Array, target: jax.Array, lag: jax.Array) -> jax.Array:
        return function(jnp.roll(rows[source], lag), rows[target])

    return jax.vmap(one)(*triples.T)


def _jackknife(x: jax.Array, y: jax.Array) -> jax.Array:
    products = jnp.pad(jnp.stack([x * x, x * y, y * y]), [(0, 0), (0, -len(x) % PARTS)])
    parts = products.reshape(3, PARTS, -1).sum(axis=2)
    xx, xy, yy = parts.sum(axis=1, keepdims=True) - parts
    left_out = jnp.arctanh((xy * jax.lax.rsqrt((xx * yy).clip(1e-20))).clip(-0.999, 0.999))
    return jnp.stack([left_out.mean(), (PARTS - 1) * left_out.var()])

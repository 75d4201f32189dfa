"""Proposes terms by how well they correlate with what a target's regression leaves.

Repeated after each fit, this is iterated sure independence screening (Fan and Lv, 2008).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.recovery.discovery.lagged.terms import FIXED, WIDTH, Rows
from graphst_jax.recovery.least_squares import product

_BATCH_PAIRS = 2**20
_FACTORS = 2


class Proposals(NamedTuple):
    """(targets, count) arrays, best first. `merit` is a squared z-score less its lag's price."""

    merit: np.ndarray
    row: np.ndarray
    lag: np.ndarray


def lag_prices(longest: int) -> np.ndarray:
    """For lags 0 to `longest`, −2 log of the lag's prior within its family.

    Lag 1 is a family of its own, and the later ones share a prior that falls as 1 / lag. A squared
    z-score less this price can be read as if its family had one lag (Genovese, Roeder and
    Wasserman, 2006).
    """
    prior, later = np.ones(longest + 1), 1 / np.arange(2, longest + 1)
    prior[2:] = later / later.sum()
    return (-2 * np.log(prior)).astype(np.float32)


@jax.jit
def standardised(rows: Rows) -> jax.Array:
    """The nodes and the drivers, each with a mean square of 1."""
    return _unit(rows.sources[:-2]) * np.sqrt(len(rows.age))


@jax.jit
def prewhitened(rows: Rows) -> jax.Array:
    """The same, less what their last step predicts, so that a delay shows as one sharp peak."""
    now = rows.sources[:-2]
    before = jnp.roll(now, 1, axis=1) * jnp.pad(rows.age > 0, (rows.front, 0))
    memory = jnp.sum(now * before, axis=1) / jnp.sum(before**2, axis=1).clip(1e-12)
    return _unit(now - memory[:, None] * before) * np.sqrt(len(rows.age))


def propose(
    residuals: np.ndarray, sources: jax.Array, age: jax.Array, prices: np.ndarray, reach: int
) -> Proposals:
    """For each row of `residuals`, its best `sources`, each at its best lag up to `reach`."""
    batches = -(-len(residuals) * len(sources) // _BATCH_PAIRS)
    size, count = -(-len(residuals) // batches), min(WIDTH - FIXED, len(sources))
    found = [
        _best(residuals[batch], sources, age, prices, reach, count)
        for batch in np.resize(np.arange(len(residuals)), (batches, size))
    ]
    return Proposals(*(np.concatenate(part)[: len(residuals)] for part in zip(*found, strict=True)))


def propose_products(
    residuals: np.ndarray, partners: np.ndarray, sources: jax.Array, nodes: int
) -> tuple[Proposals, np.ndarray]:
    """The best nodes to multiply by each of (targets, count) `partners`, and whose each is.

    Products have heavy tails, so their z-scores take White's (1980) errors.
    """
    found = [_best_factors(residuals, partner, sources, nodes) for partner in partners.T]
    merit, row = map(np.hstack, zip(*found, strict=True))
    partner = np.repeat(partners, _FACTORS, axis=1)
    order = np.argsort(-merit, axis=1)
    merit, row, partner = (np.take_along_axis(x, order, axis=1) for x in (merit, row, partner))
    is_repeat = np.triu((row[..., None] == row[:, None]) & (merit[..., None] == merit[:, None]), 1)
    return Proposals(
        np.where(is_repeat.any(axis=1), -np.inf, merit), row, np.ones_like(row)
    ), partner


@jax.jit(static_argnums=3)
def _best_factors(
    residuals: jax.Array, partner: jax.Array, sources: jax.Array, nodes: int
) -> list[jax.Array]:
    past = sources[:nodes, -residuals.shape[1] - 1 : -1]
    weighted = residuals * past[partner]
    merits = product(weighted, past.T) ** 2 / product(weighted**2, past.T**2).clip(1e-20)
    return list(jax.lax.top_k(merits, _FACTORS))


@jax.jit(static_argnums=5)
def _best(
    residuals: jax.Array,
    sources: jax.Array,
    age: jax.Array,
    prices: jax.Array,
    reach: int,
    count: int,
) -> tuple[jax.Array, ...]:
    residuals, front = _unit(residuals), sources.shape[1] - len(age)

    def try_lag(lag: jax.Array, best: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        past = jax.lax.dynamic_slice_in_dim(sources, front - lag, len(age), axis=1)
        merit = product(residuals, (past * (age >= lag)).T) ** 2 - prices[lag]
        return jnp.maximum(merit, best[0]), jnp.where(merit > best[0], lag, best[1])

    shape = (len(residuals), len(sources))
    start = (jnp.full(shape, -jnp.inf, jnp.float32), jnp.ones(shape, jnp.int32))
    merits, lags = jax.lax.fori_loop(1, reach + 1, try_lag, start)
    merit, row = jax.lax.top_k(merits, count)
    return merit, row, jnp.take_along_axis(lags, row, axis=1)


def _unit(rows: jax.Array) -> jax.Array:
    return rows / jnp.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)

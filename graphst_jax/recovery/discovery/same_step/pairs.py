"""Stage 5: links faster than one step, as partial correlations of residuals (Dempster, 1972)."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.recovery.discovery.confidence import empirical_null
from graphst_jax.recovery.discovery.lagged.drivers import Drivers
from graphst_jax.recovery.discovery.same_step.partials import (
    agreed,
    by_pair,
    jackknifed,
    partial_correlations,
    ridge_for,
)
from graphst_jax.recovery.least_squares import product

_SAMPLE = 32  # nodes
_LEAST_SHARED = 0.02  # a correlation
_NORMAL_LOG_COSH, _TAILS_WEIGHT, _SKEW_WEIGHT = 0.37457, 79.047, 7.4129  # as published


class SameStep:
    """The partial correlations of some residuals, and tests of them.

    Attributes:
        partial: (nodes, nodes).
        count: How many independent steps lie behind them.
    """

    def __init__(
        self, residuals: np.ndarray, freedom: float, floor: np.ndarray | float = 0
    ) -> None:
        """`floor` is a variance added to each node's, so that an exact fit leaves no links."""
        squares = np.einsum("nt,nt->n", residuals, residuals)
        self.count = max(1.0, float(np.sum(residuals.any(axis=0)) * freedom))
        sizes = (squares + floor * self.count).clip(1e-12)
        self.rows, added = residuals / np.sqrt(sizes)[:, None], 1 - squares / sizes
        self.ridge = ridge_for(len(residuals), self.count)
        self.partial, self.unique = map(
            np.asarray, partial_correlations(self.rows, self.ridge + added)
        )
        self.errors = (np.linalg.norm(self.unique, axis=1) + added) / self.count**0.25

    @property
    def z(self) -> np.ndarray:
        return self.partial / self.errors / self.errors[:, None]

    def are_shared(self, unexplained: float) -> bool:
        """Whether the typical pair is more correlated than by chance, and enough so to matter.

        It matters little if the residuals are a small share, `unexplained`, of all that happens.
        """
        rows = self.rows[:: 1 + len(self.rows) // _SAMPLE]
        sizes = np.abs(rows @ rows.T)[np.triu_indices(len(rows), 1)]
        by_chance = (1 + 3 / np.sqrt(len(sizes))) * 0.6745 / np.sqrt(self.count)
        typical = np.median(sizes)
        return len(rows) > 3 and bool(typical > by_chance and typical * unexplained > _LEAST_SHARED)

    def tested(self, pairs: np.ndarray, drivers: Drivers) -> np.ndarray:
        """For (pairs, 2) nodes, z-scores that hold across the parts of the series.

        A link must also show in the plain correlation, since holding a common effect fixed
        relates its causes, and must exceed what the hidden drivers account for.
        """
        first, second = pairs.T
        error = self.errors[first] * self.errors[second]
        partial = self.partial[first, second]
        z = agreed(partial / error, 2 * by_pair(product, self.rows, pairs) * np.sqrt(self.count))
        if drivers.count:
            weighted = drivers.loadings / (drivers.uniqueness[:, None] + self.ridge)
            shared = weighted @ np.linalg.inv(np.eye(drivers.count) + drivers.loadings.T @ weighted)
            own = 1 / (drivers.uniqueness + self.ridge) - np.sum(shared * weighted, axis=1)
            implied = np.sum(shared[first] * weighted[second], 1) / np.sqrt(
                own[first] * own[second]
            )
            z = agreed(z, (partial - implied) / error)
        nodes = np.arange(len(self.rows))[:: 1 + len(self.rows) // _SAMPLE]
        usual = self.partial[np.ix_(nodes, nodes)] / np.outer(
            self.errors[nodes], self.errors[nodes]
        )
        spread = empirical_null(usual[np.triu_indices(len(nodes), 1)])[1]
        return z / np.maximum(self.unevenness(pairs), spread)

    def unevenness(self, pairs: np.ndarray) -> np.ndarray:
        """How many times the textbook error the jackknife's is, and at least 1."""
        return np.sqrt(np.maximum(1, self.count * jackknifed(self.unique, pairs)[1]))


def directions(values: np.ndarray, residuals: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For (pairs, 2) nodes, z-scores for the first being the cause: it leads, and is less normal.

    An effect mixes its cause's shocks with its own, which makes it more nearly normal (Hyvärinen
    and Smith, 2013). Both arrays are (nodes, steps).
    """
    sign, by_shape = by_pair(_likelihood_ratio, residuals, pairs).T
    return (by_shape + sign * by_pair(_lead, values, pairs)) / np.sqrt(2)


def _likelihood_ratio(x: jax.Array, y: jax.Array) -> jax.Array:
    """The sign of the correlation, and a z-score for x causing y rather than y causing x."""
    x, y = _standard(jnp.stack([x, y]))
    correlation = jnp.mean(x * y)
    shares = _negentropy(_standard(jnp.stack([x, y - correlation * x, y, x - correlation * y])))
    ratio = shares[0] + shares[1] - shares[2] - shares[3]
    # A negentropy is a sum of squared means, so it varies twice as much as its shares' mean.
    error = 2 * ratio.std().clip(1e-9) / np.sqrt(len(x))
    return jnp.stack([jnp.sign(correlation), ratio.mean() / error])


def _negentropy(rows: jax.Array) -> jax.Array:
    """Each step's share in how far its row is from normal, by Hyvärinen's (1998) approximation.

    The two contrasts lose the parts that standardising holds fixed, which changes neither's mean.
    """
    mean, bell = functools.partial(jnp.mean, axis=1, keepdims=True), jnp.exp(-(rows**2) / 2)
    tails = jnp.logaddexp(rows, -rows) - np.log(2) - _NORMAL_LOG_COSH
    tails -= mean(rows * jnp.tanh(rows)) * (rows**2 - 1) / 2
    skew = rows * (bell - mean((1 - rows**2) * bell))
    return _TAILS_WEIGHT * mean(tails) * tails + _SKEW_WEIGHT * mean(skew) * skew


def _standard(rows: jax.Array) -> jax.Array:
    return jax.nn.standardize(rows, epsilon=1e-24)


def _lead(x: jax.Array, y: jax.Array) -> jax.Array:
    ahead = x[:-1] * y[1:] - y[:-1] * x[1:]
    return ahead.sum() / jnp.linalg.norm(ahead).clip(1e-12)

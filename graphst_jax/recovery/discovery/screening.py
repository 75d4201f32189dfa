"""Proposes each node's predictors from the lag moments, which one pass over the series gives."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.recovery.discovery.panel import CONTROLS, ROUNDING, Panel
from graphst_jax.recovery.discovery.partials import product

_MOST_TERMS = 40
_OWN_LAGS = 3
_STEPS_PER_TERM = 8


class Terms(NamedTuple):
    """(targets, terms) arrays: a row of the panel, its lag, and whether the place is in use."""

    node: np.ndarray
    lag: np.ndarray
    used: np.ndarray

    @property
    def own(self) -> np.ndarray:
        return self.used & (self.node == np.arange(len(self.node))[:, None])

    @property
    def crossing(self) -> np.ndarray:
        """The terms that would be edges: neither a node's own past nor a control."""
        return self.used & ~self.own & (self.node < len(self.node))


def screen(panel: Panel, expected: np.ndarray) -> tuple[Terms, np.ndarray]:
    """Forward selection for each target, with a threshold that lets too much through.

    The controls, a node's own past and the (sources, targets) `expected` links go in first.

    Returns:
        The terms, and the (lags, sources, targets) z-scores of adding any other.
    """
    nodes, width = panel.nodes, len(panel.values)
    most = int(np.clip(panel.pairs // _STEPS_PER_TERM, 4, _MOST_TERMS))
    priority = np.zeros((nodes, panel.lags, width), np.int8)
    priority[:, 0, :nodes] = expected.T
    priority[:, 1:, nodes:] = -1  # a control needs no lags
    priority[np.arange(nodes), : max(1, min(_OWN_LAGS, most // 4)), np.arange(nodes)] = 2
    priority[:, 0, nodes:] = 3
    moments = _moments(panel.values, panel.follows, panel.lags)
    picked, left = jax.device_get(_select(*moments, priority.reshape(nodes, -1), panel.pairs, most))
    picked = picked[:, : (picked >= 0).sum(axis=1).max()]
    lag, node = np.divmod(np.maximum(picked, 0), width)
    left = left.reshape(nodes, panel.lags, width)[..., :nodes].transpose(1, 2, 0)
    return Terms(node, lag + 1, picked >= 0), left


def _moments(values: np.ndarray, follows: np.ndarray, lags: int) -> tuple[jax.Array, ...]:
    """Means over the steps that follow another: past × past, target × past, and target²."""
    last = np.flatnonzero(np.append(~follows[1:], True))
    last = last[values[-CONTROLS, last] > 0]  # the constant is zero in the empty places
    ends = np.stack([values[:, last - lag] for lag in range(lags)])
    squares = np.einsum("nt,nt,t->n", *[values[:-CONTROLS]] * 2, follows.astype(np.float32))
    return _assemble(values, ends, squares, float(follows.sum()))


@jax.jit
def _assemble(
    values: jax.Array, ends: jax.Array, squares: jax.Array, count: float
) -> tuple[jax.Array, ...]:
    # Moving both lags on by one only drops each episode's last product, so one long product
    # per difference of lags is enough.
    lags = len(ends)
    long = jax.lax.map(
        lambda gap: product(values, jnp.roll(values, gap, axis=1).T), jnp.arange(lags + 1)
    )
    block = {(0, gap): long[gap] for gap in range(lags + 1)}
    for early in range(1, lags + 1):
        for late in range(early, lags + 1):
            dropped = product(ends[early - 1], ends[late - 1].T)
            block[early, late] = block[early - 1, late - 1] - dropped
    past = range(1, lags + 1)
    gram = jnp.block([[block[a, b] if a <= b else block[b, a].T for b in past] for a in past])
    cross = jnp.hstack([block[0, lag][: len(squares)] for lag in past])
    return gram / count, cross / count, squares / count


class _Search(NamedTuple):
    """One target's selection so far, as a partial Cholesky factorisation of the Gram matrix."""

    picked: jax.Array
    factor: jax.Array
    covariance: jax.Array  # of each candidate with the target's residual
    variance: jax.Array  # of each candidate, given the picked
    unexplained: jax.Array


@jax.jit
def _select(
    gram: jax.Array,
    cross: jax.Array,
    squares: jax.Array,
    priority: jax.Array,
    pairs: float,
    most: int,
) -> tuple[jax.Array, jax.Array]:
    entry = jnp.sqrt(2 * jnp.log(len(gram)))

    def z_scores(search: _Search) -> jax.Array:
        variance = jnp.maximum(search.variance, ROUNDING)
        error = jnp.sqrt(variance * jnp.maximum(search.unexplained, 0) / pairs + ROUNDING**2)
        return jnp.where(search.variance > ROUNDING, search.covariance / error, 0)

    def add(count: jax.Array, search: _Search, priority: jax.Array) -> _Search:
        size = jnp.abs(z_scores(search))
        merit = jnp.where(priority > 0, priority + 1 - 1 / (1 + size), 1 - entry / size)
        merit = jnp.where((priority >= 0) & (search.variance > ROUNDING), merit, -1)
        best = merit.argmax()
        scale = jnp.where(merit[best] > 0, jax.lax.rsqrt(search.variance[best]), 0)
        row = scale * (gram[best] - product(search.factor[:, best], search.factor))
        gain = scale * search.covariance[best]
        return _Search(
            search.picked.at[count].set(jnp.where(merit[best] > 0, best, -1)),
            search.factor.at[count].set(row),
            search.covariance - gain * row,
            (search.variance - row**2).at[best].multiply(merit[best] <= 0),
            search.unexplained - gain**2,
        )

    def one_target(given: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        cross, square, priority = given
        factor = jnp.zeros((_MOST_TERMS, len(gram)))
        start = _Search(jnp.full(_MOST_TERMS, -1), factor, cross, variances, square)
        _, search = jax.lax.while_loop(
            lambda at: (at[0] == 0) | ((at[0] < most) & (at[1].picked[at[0] - 1] >= 0)),
            lambda at: (at[0] + 1, add(*at, priority)),
            (jnp.zeros((), int), start),
        )
        return search.picked, z_scores(search)

    variances = jnp.diag(gram)
    return jax.lax.map(one_target, (cross, squares, priority))

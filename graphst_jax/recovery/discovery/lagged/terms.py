"""The terms of each target's regression, and the compiled passes that read them off the series."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import signal

from graphst_jax.recovery.discovery.preparation.panel import Panel
from graphst_jax.recovery.least_squares import product

PARTS = 20
"""Consecutive parts of the series, whose moments are kept apart for the jackknife."""

MOST_DRIVERS = 6
OWN_LAGS = 3
OWN = 3
"""The place of a target's own last reading; its older ones follow. Before it come a constant, a
trend, and the target's slow level."""

FIXED = OWN + OWN_LAGS
WIDTH = 23
"""Terms per target, of which the first `FIXED` are the same for all."""

_SLOW = 0.02  # the rate at which a node's slow level follows it
_BATCH_READINGS = 2**15


class Terms(NamedTuple):
    """(targets, WIDTH) arrays. A term is a row of the sources, `lag` steps ago.

    Attributes:
        partner: A second row that multiplies the first, or −1.
        gap_cost: By how many times the noise grows at a step where the term was not read.
    """

    row: np.ndarray
    lag: np.ndarray
    partner: np.ndarray
    used: np.ndarray
    gap_cost: np.ndarray

    @classmethod
    def own_past(cls, nodes: int) -> Terms:
        row = np.tile(np.arange(nodes, dtype=np.int32)[:, None], WIDTH)
        row[:, :OWN] = nodes + MOST_DRIVERS + np.array([0, 1, 0])
        lag = np.ones_like(row)
        lag[:, OWN:FIXED] = 1 + np.arange(OWN_LAGS)
        used = np.tile(np.arange(WIDTH) < FIXED, (nodes, 1))
        return cls(row, lag, np.full_like(row, -1), used, np.zeros(row.shape, np.float32))

    def hold(self, row: np.ndarray, lag: np.ndarray, partner: np.ndarray) -> np.ndarray:
        """Which of (targets, count) other terms are among these."""
        ours = (np.minimum(self.row, self.partner), np.maximum(self.row, self.partner), self.lag)
        theirs = (np.minimum(row, partner), np.maximum(row, partner), lag)
        equal = [a[:, None] == b[..., None] for a, b in zip(ours, theirs, strict=True)]
        return (np.all(equal, axis=0) & self.used[:, None]).any(axis=2)

    def put(self, at: tuple[np.ndarray, np.ndarray], row: Any, lag: Any, partner: Any) -> None:
        self.row[at], self.lag[at], self.partner[at] = row, lag, partner
        self.used[at], self.gap_cost[at] = True, 0


class Rows(NamedTuple):
    """What the compiled passes read, padded in front by the longest lag and behind to whole parts.

    Attributes:
        sources: The nodes, the hidden drivers, a constant and a trend.
        observed: Likewise, false in the gaps; None if there are none.
        levels: (nodes, steps), each node's slow level before the step, which follows its shifts.
        age: (steps,).
    """

    sources: jax.Array
    observed: jax.Array | None
    levels: jax.Array
    age: jax.Array

    @classmethod
    def of(cls, panel: Panel, longest_lag: int, room: int | None = None) -> Rows:
        """`room` is a number of steps, no less than the panel's, to leave room for."""
        room = room or panel.steps
        front, back = max(longest_lag, OWN_LAGS), room - panel.steps + -room % PARTS
        sources = np.zeros((panel.nodes + MOST_DRIVERS + 2, front + panel.steps + back), np.float32)
        steps = slice(front, front + panel.steps)
        sources[: panel.nodes, steps], sources[-2] = panel.values, 1
        sources[-1, steps] = 2 * np.arange(panel.steps) / room - 1
        observed = None
        if panel.has_gaps:
            observed = np.ones(sources.shape, bool)
            observed[: panel.nodes, steps] = panel.observed
        delayed = np.float32([0] * (1 + OWN_LAGS) + [_SLOW])
        levels = signal.lfilter(delayed, np.float32([1, _SLOW - 1]), sources[: panel.nodes, front:])
        age = np.pad(panel.age, (0, back)).astype(np.int32)
        return cls(*jax.device_put((sources, observed, levels, age)))

    def with_drivers(self, weights: np.ndarray) -> Rows:
        """With the rows that (drivers, nodes) `weights` make of the nodes'."""
        if not len(weights):
            return self
        sources, (count, nodes) = np.array(self.sources), weights.shape
        sources[nodes : nodes + count] = weights @ sources[:nodes]
        return self._replace(sources=jax.device_put(sources))

    @property
    def front(self) -> int:
        return self.sources.shape[1] - len(self.age)

    def now(self, row: jax.Array) -> jax.Array:
        return self.sources[row, self.front :]

    def delayed(self, array: jax.Array, row: jax.Array, lag: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(array, (row, self.front - lag), (1, len(self.age)))[0]


class Moments(NamedTuple):
    """Weighted sums for each target.

    Attributes:
        products: (targets, PARTS, WIDTH + 1, WIDTH + 1), of the terms and, last, the target.
        read: (targets, WIDTH), the share of the weight at which each term was really read.
    """

    products: Any
    read: Any


def moments(rows: Rows, terms: Terms, targets: np.ndarray) -> Moments:
    return Moments(*_in_batches(_moments, rows, terms, targets))


def residuals(
    rows: Rows, terms: Terms, coefficients: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """(targets, steps), shrunk to even noise: zero where a reading that matters is missing."""
    return _in_batches(_residuals, rows, terms, targets, coefficients.astype(np.float32))[0]


def predictions(rows: Rows, terms: Terms, coefficients: np.ndarray) -> np.ndarray:
    """(targets, steps), each step from those before it."""
    everyone = np.arange(len(coefficients))
    return _in_batches(_predictions, rows, terms, everyone, coefficients.astype(np.float32))[0]


def _in_batches(
    function: Callable[..., Any], rows: Rows, terms: Terms, targets: np.ndarray, *more: np.ndarray
) -> list[np.ndarray]:
    """Maps `function` over `targets` in batches of one size, so that it compiles once."""
    size = int(np.clip(_BATCH_READINGS // len(rows.age), 1, len(terms.row)))
    if jax.default_backend() != "cpu":  # an accelerator has no cache to stay within
        size = min(64 * size, len(terms.row))
    curved = bool((terms.partner >= 0).any())
    results = [
        _mapped(
            function, curved, rows, batch, *jax.tree.map(operator.itemgetter(batch), (terms, *more))
        )
        for batch in np.resize(targets, (-(-len(targets) // size), size)).astype(np.int32)
    ]
    return [np.concatenate(part)[: len(targets)] for part in zip(*results, strict=True)]


@jax.jit(static_argnums=(0, 1))
def _mapped(
    function: Callable[..., Any], curved: bool, rows: Rows, targets: Any, terms: Any, *more: Any
) -> Any:
    """Unless some term is `curved`, the partners are not even read."""
    terms = terms if curved else terms._replace(partner=None)
    return jax.vmap(functools.partial(function, rows))(targets, terms, *more)


def _design(rows: Rows, target: jax.Array, terms: Any) -> tuple[jax.Array, jax.Array, jax.Array]:
    """One target's (WIDTH, steps) terms, where they were read, and each step's weight.

    A step that lacks a term counts less, by the noise that this adds (Dagenais, 1973).
    """
    delayed = jax.vmap(rows.delayed, (None, 0, 0))
    values = delayed(rows.sources, terms.row, terms.lag)
    within = (rows.age >= terms.lag[:, None]) & terms.used[:, None]
    read, weight = within, rows.age > 0
    if rows.observed is not None:
        read &= delayed(rows.observed, terms.row, terms.lag)
        weight &= rows.delayed(rows.observed, target, jnp.int32(0))
    if terms.partner is not None:
        partner = jnp.where(terms.partner < 0, len(rows.sources) - 2, terms.partner)
        values *= delayed(rows.sources, partner, terms.lag)
    is_level = jnp.arange(WIDTH)[:, None] == OWN - 1
    values = jnp.where(is_level, rows.levels[target], values) * within
    return values, read, weight / (1 + product(terms.gap_cost, 1.0 - read))


def _moments(rows: Rows, target: jax.Array, terms: Terms) -> Moments:
    values, read, weight = _design(rows, target, terms)
    table = jnp.vstack([values, rows.now(target)]) * jnp.sqrt(weight)
    parts = table.reshape(WIDTH + 1, PARTS, -1).swapaxes(0, 1)
    return Moments(product(parts, parts.mT), product(1.0 * read, weight) / weight.sum().clip(1))


def _residuals(
    rows: Rows, target: jax.Array, terms: Terms, coefficients: jax.Array
) -> tuple[jax.Array]:
    values, _, weight = _design(rows, target, terms)
    return ((rows.now(target) - product(coefficients, values)) * weight,)


def _predictions(
    rows: Rows, target: jax.Array, terms: Terms, coefficients: jax.Array
) -> tuple[jax.Array]:
    return (product(coefficients, _design(rows, target, terms)[0]),)

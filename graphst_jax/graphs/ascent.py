"""Projected gradient ascent on edges and features (Eq. 5 and 6), however the graph is stored."""

import functools
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from graphst_jax.graphs.budget import Budget


class Perturbation(NamedTuple):
    """`flips` L in [0, 1] for each edge or pair, and a `shift` δ shaped like the features."""

    flips: jax.Array
    shift: Any


class Target(Protocol):
    """A loss on a graph, as the ascent sees it."""

    def gradient(self, at: Perturbation | None) -> Perturbation:
        """Of the loss, in the perturbation. None is the clean graph, which is cheaper."""

    def mean_size(self, flips: jax.Array) -> jax.Array:
        """The mean absolute value of `flips`, within each graph of a batch."""

    def project(self, flips: jax.Array, share: float) -> jax.Array:
        """The nearest flips in [0, 1] that add up to at most `share` of each graph's edges."""


def ascend(target: Target, start: Perturbation, budget: Budget) -> Perturbation:
    """The perturbation that raises the target's loss, with each flip relaxed to a probability.

    `start` is all zeros, and gives the shapes.
    """

    def climb(last: Perturbation, gradient: Perturbation, step: jax.Array | int) -> Perturbation:
        rate = budget.edge_step
        scale = 1 / target.mean_size(gradient.flips).clip(1e-30) if rate is None else rate
        shift = jax.tree.map(functools.partial(_shifted, budget), last.shift, gradient.shift)
        return Perturbation(last.flips + scale / jnp.sqrt(step) * gradient.flips, shift)

    def projected(climbed: Perturbation) -> Perturbation:
        return climbed._replace(flips=target.project(climbed.flips, budget.edges))

    def advance(step: jax.Array, climbed: Perturbation) -> Perturbation:
        now = projected(climbed)
        return climb(now, target.gradient(now), step)

    if not budget.steps:
        return start
    # The first step starts from the clean graph, whose gradient is cheaper.
    climbed = climb(start, target.gradient(None), 1)
    if budget.steps > 1:
        climbed = jax.lax.fori_loop(2, budget.steps + 1, advance, climbed)
    return projected(climbed)


def _shifted(budget: Budget, shift: jax.Array, gradient: jax.Array) -> jax.Array:
    """One step of steepest ascent in the budget's norm, and back into its ball."""
    bound, step = budget.features, budget.feature_step
    if step is None:
        step = 2 * bound / budget.steps
    if budget.norm == "max":
        return jnp.clip(shift + step * jnp.sign(gradient), -bound, bound)
    shift += step * gradient / _root_mean_square(gradient)
    return shift * jnp.minimum(1, bound / _root_mean_square(shift))


def _root_mean_square(rows: jax.Array) -> jax.Array:
    squares = jnp.mean(rows**2, axis=tuple(range(1, rows.ndim)), keepdims=True)
    return jnp.sqrt(squares).clip(1e-30)

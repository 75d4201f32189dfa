"""The article's baseline: the Markov chain that fits the counts best in least squares."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax

from graphst_jax.recovery.least_squares import product, projected_descent
from graphst_jax.recovery.metro.linear import LinearModel, StepPairs, node_means
from graphst_jax.recovery.series import Series

_STEPS = 200


def fit_markov(series: Series, *, min_weight: float) -> LinearModel:
    pairs = StepPairs.of(series)
    weights = least_squares(pairs.inputs, pairs.targets, project=_rows_to_simplex)
    return LinearModel(np.asarray(weights), node_means(series), min_weight)


@jax.jit(static_argnames="project")
def least_squares(
    inputs: jax.Array, targets: jax.Array, *, project: Callable[[jax.Array], jax.Array]
) -> jax.Array:
    """Minimises ‖inputs @ W + c − targets‖ over the set that `project` maps onto.

    Without the offset c, the mean count would dwarf every other direction and slow the descent.
    """
    inputs -= inputs.mean(axis=0)
    gram, cross = product(inputs.T, inputs), product(inputs.T, targets)
    rate = 1 / jnp.linalg.eigvalsh(gram)[-1].clip(1e-30)
    start = jnp.eye(len(gram))
    return projected_descent(gram, cross, start, project=project, rate=rate, steps=_STEPS)


def _rows_to_simplex(weights: jax.Array) -> jax.Array:
    return jax.vmap(optax.projections.projection_simplex)(weights)

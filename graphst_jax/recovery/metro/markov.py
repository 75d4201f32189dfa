"""The article's baseline: the Markov chain that fits the counts best in least squares."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax

from graphst_jax.recovery.metro.linear import LinearModel, StepPairs, node_means
from graphst_jax.recovery.series import Series

_STEPS = 200


def fit_markov(series: Series, *, min_weight: float) -> LinearModel:
    pairs = StepPairs.of(series)
    weights = least_squares(pairs.inputs, pairs.targets, project=_rows_to_simplex)
    return LinearModel(np.asarray(weights), node_means(series), min_weight)


@functools.partial(jax.jit, static_argnames="project")
def least_squares(
    inputs: jax.Array, targets: jax.Array, *, project: Callable[[jax.Array], jax.Array]
) -> jax.Array:
    """Minimises ‖inputs @ W + c − targets‖ over the set that `project` maps onto.

    Accelerated projected gradient on the moments. Without the offset c, the mean count would
    dwarf every other direction and slow it down.
    """
    product = functools.partial(jnp.matmul, precision="highest")
    inputs -= inputs.mean(axis=0)
    gram, cross = product(inputs.T, inputs), product(inputs.T, targets)
    rate = 1 / jnp.linalg.eigvalsh(gram)[-1].clip(1e-30)

    def advance(step: int, last: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        ahead = last[0] + step / (step + 3) * (last[0] - last[1])
        return project(ahead - rate * (product(gram, ahead) - cross)), last[0]

    return jax.lax.fori_loop(0, _STEPS, advance, (jnp.eye(len(gram)),) * 2)[0]


def _rows_to_simplex(weights: jax.Array) -> jax.Array:
    return jax.vmap(optax.projections.projection_simplex)(weights)

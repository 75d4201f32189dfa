"""Products in full precision, and least squares under constraints, for several learners."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

product = functools.partial(jnp.matmul, precision="highest")
"""By default a GPU rounds the factors to 10 bits, which differences of moments cannot bear."""


def projected_descent(
    gram: jax.Array,
    cross: jax.Array,
    start: jax.Array,
    *,
    project: Callable[[jax.Array], jax.Array],
    rate: jax.Array,
    steps: int,
) -> jax.Array:
    """Minimises ½ wᵀ gram w − crossᵀ w for all columns w, over the set that `project` maps onto.

    It is accelerated projected gradient descent (Beck and Teboulle, 2009).
    """

    def advance(step: int, last: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        ahead = last[0] + step / (step + 3) * (last[0] - last[1])
        return project(ahead - rate * (product(gram, ahead) - cross)), last[0]

    return jax.lax.fori_loop(0, steps, advance, (start, start))[0]

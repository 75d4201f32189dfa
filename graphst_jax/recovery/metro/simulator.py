"""Passengers moving through a network as a Markov process."""

from typing import NamedTuple

import chex
import jax

from graphst_jax.recovery.least_squares import product

MEAN_COUNT = 50.0


class Noise(NamedTuple):
    """Levels. A level l draws u from U(−l/2, l/2): x becomes x (1 + u), or x + u if additive.

    Noise on the state is carried into later steps; noise on the readings is not.
    """

    state_multiplicative: chex.Numeric = 0.0
    state_additive: chex.Numeric = 0.0
    reading_multiplicative: chex.Numeric = 0.0
    reading_additive: chex.Numeric = 0.0


@jax.jit(static_argnames=("episodes", "steps"))
def simulate(
    key: jax.Array, transition: chex.Array, noise: Noise, *, episodes: int, steps: int
) -> jax.Array:
    """(episodes, steps, nodes) readings. Each episode starts uniform in [0, 2 × MEAN_COUNT].

    `transition` is (sources, targets), and its rows sum to 1. Counts are not cut off at zero,
    which would add passengers.
    """
    chex.assert_rank(transition, 2)
    start_key, key = jax.random.split(key)
    shape = (episodes, transition.shape[0])

    def advance(state: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        draws = jax.random.uniform(key, (4, *shape), minval=-0.5, maxval=0.5)
        u = Noise(*(level * draw for level, draw in zip(noise, draws, strict=True)))
        moved = product(state, transition)
        return (
            moved * (1 + u.state_multiplicative) + u.state_additive,
            state * (1 + u.reading_multiplicative) + u.reading_additive,
        )

    start = jax.random.uniform(start_key, shape, maxval=2 * MEAN_COUNT)
    return jax.lax.scan(advance, start, jax.random.split(key, steps))[1].swapaxes(0, 1)

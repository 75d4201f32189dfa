"""POI semantics: skip-gram over the categories that share a region."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

_STEPS = 150
_RATE = 0.03


def learn_categories(pois: np.ndarray, *, width: int, key: jax.Array) -> np.ndarray:
    """(categories, width) vectors from (regions, categories) counts."""
    presence = np.sqrt(pois)
    return np.asarray(category_vectors(presence.T @ presence, key, width=width))


def poi_vectors(pois: Any, categories: np.ndarray) -> np.ndarray:
    """(regions, width): the category vectors, summed by √count.

    The square root keeps a region's volume without letting one common category drown the rest.
    """
    return np.sqrt(pois) @ categories


@functools.partial(jax.jit, static_argnames="width")
def category_vectors(pairs: jax.Array, key: jax.Array, *, width: int) -> jax.Array:
    """(categories, width) unit vectors that predict the other categories in their regions.

    `pairs` counts each (word, context), so a step takes the exact softmax over all of them.
    """
    context_share = pairs / jnp.maximum(pairs.sum(axis=1, keepdims=True), 1e-12)
    # With the contexts' frequency given, the vectors need only say what is special about a word.
    log_frequency = jnp.log(pairs.sum(axis=0) / pairs.sum() + 1e-12)
    optimizer = optax.adam(_RATE)

    def loss(vectors: jax.Array) -> jax.Array:
        words, contexts = vectors
        return optax.softmax_cross_entropy(words @ contexts.T + log_frequency, context_share).mean()

    def step(_: int, state: tuple[jax.Array, optax.OptState]) -> tuple[jax.Array, optax.OptState]:
        vectors, optimizer_state = state
        updates, optimizer_state = optimizer.update(jax.grad(loss)(vectors), optimizer_state)
        return vectors + updates, optimizer_state

    start = jax.random.normal(key, (2, len(pairs), width)) / width**0.5
    words = jax.lax.fori_loop(0, _STEPS, step, (start, optimizer.init(start)))[0][0]
    return words / jnp.linalg.norm(words, axis=1, keepdims=True)

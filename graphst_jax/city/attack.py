"""The attack (Eq. 5 and 6): projected gradient ascent on a block's edges and features."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

from graphst_jax.city.config import Config
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.projection import project_box_budget
from graphst_jax.graphs.propagation import Loss, adjacency_gradient


class Perturbation(NamedTuple):
    """(nodes, nodes) `flips` L in [0, 1], and a (nodes, width) `shift` δ of the features."""

    flips: jax.Array
    shift: jax.Array


def flip(graph: Block, flips: jax.Array) -> Block:
    """A ∘ (1 − L) + w₀ [A = 0] ∘ L: removes flipped edges and adds flipped non-edges."""
    chex.assert_equal_shape([graph.adjacency, flips])
    return graph.replace(adjacency=graph.adjacency + _flip_change(graph) * flips)


def _flip_change(graph: Block) -> jax.Array:
    return jnp.where(graph.non_edges, graph.typical_weight, -graph.adjacency)


def attack(
    loss: Loss,
    key: jax.Array,
    graph: Block,
    features: jax.Array,
    config: Config,
) -> Perturbation:
    """Whole edge flips and a feature shift, within the budgets, that raise `loss`.

    Nothing that `loss` closes over may carry a gradient; the result carries none.
    """
    relaxed = ascend(loss, graph, features, config)
    chosen = pair_uniform(key, graph.size, symmetric=not graph.directed) < relaxed.flips
    return relaxed._replace(flips=chosen.astype(relaxed.flips.dtype))


def ascend(loss: Loss, graph: Block, features: jax.Array, config: Config) -> Perturbation:
    """The attack before rounding, with each flip relaxed to a probability."""
    chex.assert_shape(features, (graph.size, None))
    graph, features = jax.lax.stop_gradient((graph, features))
    # A symmetric matrix holds each edge twice and each flip twice, so one formula serves both.
    budget = config.edge_budget * graph.edges.sum()

    def slopes(graph: Block, features: jax.Array) -> Perturbation:
        return Perturbation(*adjacency_gradient(loss, graph, features, config.layers))

    def climb(last: Perturbation, slope: Perturbation, step: jax.Array | int) -> Perturbation:
        flips = last.flips + config.edge_step / jnp.sqrt(step) * _flip_change(graph) * slope.flips
        shift = last.shift + config.feature_step * jnp.sign(slope.shift)
        bound = config.feature_bound
        return Perturbation(project_box_budget(flips, budget), jnp.clip(shift, -bound, bound))

    def advance(
        step: jax.Array, state: tuple[Perturbation, Perturbation]
    ) -> tuple[Perturbation, ...]:
        now = climb(*state, step)
        return now, slopes(flip(graph, now.flips), features + now.shift)

    start = Perturbation(jnp.zeros_like(graph.adjacency), jnp.zeros_like(features))
    if not config.attack_steps:
        return start
    # The first slope needs no flipped graph, and the last flips need no slope.
    state = start, slopes(graph, features)
    last, slope = jax.lax.fori_loop(1, config.attack_steps, advance, state)
    return climb(last, slope, config.attack_steps)


def pair_uniform(key: jax.Array, nodes: int, *, symmetric: bool) -> jax.Array:
    """(nodes, nodes) draws from [0, 1), one per pair if `symmetric`.

    Hashes the sum of a random word per row and per column (MurmurHash3's finaliser). A Threefry
    draw for every pair would cost as much as four of the step's large products.
    """
    rows, columns = jax.random.bits(key, (2, nodes), jnp.uint32)
    word = rows[:, None] + (rows if symmetric else columns)
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        word = (word ^ (word >> shift)) * jnp.uint32(multiplier)
    return (word >> 8).astype(jnp.float32) / 2**24

"""Normalised propagation, x ↦ D_in^-½ (A + I) D_out^-½ x, on sparse graphs and dense blocks.

Graphs hold no self-loops. Those, and the degree scaling, are applied to the thin feature matrix.
"""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import jraph

from graphst_jax.graphs.blocks import Block, degrees

Propagate = Callable[[jax.Array], jax.Array]


def sparse_propagation(graph: jraph.GraphsTuple, nodes: int) -> Propagate:
    """Propagation along the edges of `graph`, whose `edges` are (edges,) weights."""
    chex.assert_rank(graph.edges, 1)

    def receive(x: jax.Array) -> jax.Array:
        messages = graph.edges[:, None] * x[graph.senders]
        return jraph.segment_sum(messages, graph.receivers, nodes)

    return _normalised(receive, *degrees(graph, nodes))


def dense_propagation(block: Block) -> Propagate:
    """Propagation within `block`, with degrees that count the edges leaving it too."""
    adjacency = block.adjacency
    chex.assert_shape(adjacency, (block.size, block.size))
    in_degree = adjacency.sum(axis=1) + block.outside_in
    out_degree = adjacency.sum(axis=0) + block.outside_out if block.directed else in_degree
    return _normalised(lambda x: adjacency @ x, in_degree, out_degree)


def _normalised(receive: Propagate, in_degree: jax.Array, out_degree: jax.Array) -> Propagate:
    in_scale = jax.lax.rsqrt(in_degree + 1)[:, None]
    out_scale = jax.lax.rsqrt(out_degree + 1)[:, None]

    def propagate(x: jax.Array) -> jax.Array:
        chex.assert_shape(x, (len(in_degree), None))
        sent = out_scale * x
        return in_scale * (receive(sent) + sent)

    return propagate

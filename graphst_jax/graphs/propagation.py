"""Normalised propagation, x ↦ D_in^-½ (A + I) D_out^-½ x, on sparse graphs and dense blocks.

Graphs hold no self-loops. Those, and the degree scaling, are applied to the thin feature matrix.
"""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import jraph

from graphst_jax.graphs.blocks import Block, degrees
from graphst_jax.graphs.products import product

Propagate = Callable[[jax.Array], jax.Array]
Loss = Callable[[Propagate, jax.Array], jax.Array]
"""A scalar from a graph's propagation and the features to encode."""

_EDGES_AT_ONCE = 2**16


def sparse_propagation(graph: jraph.GraphsTuple, nodes: int) -> Propagate:
    """Propagation along the edges of `graph`, whose `edges` are (edges,) weights."""
    chex.assert_rank(graph.edges, 1)

    # A message for every edge at once would outweigh the graph a hundredfold. Padding weighs 0.
    length = min(len(graph.edges), _EDGES_AT_ONCE)
    chunks = [
        jnp.pad(array, (0, -len(array) % length)).reshape(-1, length)
        for array in (graph.edges, graph.senders, graph.receivers)
    ]

    def receive(x: jax.Array) -> jax.Array:
        def deliver(received: jax.Array, chunk: list[jax.Array]) -> tuple[jax.Array, None]:
            weights, senders, receivers = chunk
            return received.at[receivers].add(weights[:, None] * x[senders]), None

        return jax.lax.scan(deliver, jnp.zeros_like(x), chunks)[0]

    return _normalised(receive, *degrees(graph, nodes))


def dense_propagation(block: Block) -> Propagate:
    """Propagation within `block`, with degrees that count the edges leaving it too."""
    return _normalised(_dense_receive(block), *_dense_degrees(block))


def adjacency_gradient(
    loss: Loss, block: Block, features: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The gradients of `loss(dense_propagation(block), features)` in the adjacency and features.

    Autodiff would make a square matrix for each array that `loss` propagates, and add them up;
    stacking their thin factors gives the sum in one product. In an undirected block, an entry is
    the gradient in the weight that both directions share.
    """
    receive, shapes = _dense_receive(block), []

    def note_shape(x: jax.Array) -> jax.Array:
        shapes.append(x.shape)
        return x

    jax.eval_shape(lambda: loss(note_shape, features))

    def tapped(
        taps: list[jax.Array], degrees: tuple[jax.Array, jax.Array], features: jax.Array
    ) -> tuple[jax.Array, list[jax.Array]]:
        sent: list[jax.Array] = []

        def receive_and_tap(x: jax.Array) -> jax.Array:
            sent.append(x)
            return receive(x) + taps[len(sent) - 1]

        return loss(_normalised(receive_and_tap, *degrees), features), sent

    (received, (in_degree, out_degree), in_features), sent = jax.grad(
        tapped, argnums=(0, 1, 2), has_aux=True
    )([jnp.zeros(shape) for shape in shapes], _dense_degrees(block), features)
    # The degrees' part rides in the product, which saves a pass over the square matrix.
    ones = jnp.ones_like(in_degree)
    left = jnp.column_stack([*received, in_degree, ones])
    right = jnp.column_stack([*sent, ones, out_degree])
    one_way = product(left, right.T)
    return one_way if block.directed else one_way + one_way.T, in_features


def _dense_receive(block: Block) -> Propagate:
    chex.assert_shape(block.adjacency, (block.size, block.size))
    return lambda x: product(block.adjacency, x, not block.directed)


def _dense_degrees(block: Block) -> tuple[jax.Array, jax.Array]:
    in_degree = block.adjacency.sum(axis=1) + block.outside_in
    if not block.directed:
        return in_degree, in_degree
    return in_degree, block.adjacency.sum(axis=0) + block.outside_out


def _normalised(receive: Propagate, in_degree: jax.Array, out_degree: jax.Array) -> Propagate:
    in_scale = jax.lax.rsqrt(in_degree + 1)[:, None]
    out_scale = jax.lax.rsqrt(out_degree + 1)[:, None]

    def propagate(x: jax.Array) -> jax.Array:
        chex.assert_shape(x, (len(in_degree), None))
        sent = out_scale * x
        return in_scale * (receive(sent) + sent)

    return propagate

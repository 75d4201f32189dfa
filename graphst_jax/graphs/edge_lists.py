"""A dense block as a `jraph.GraphsTuple`, for encoders that look at edges one by one."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import jraph

from graphst_jax.graphs.block_attack import pair_uniform
from graphst_jax.graphs.blocks import Block

_CANDIDATES_PER_EDGE = 0.5
_FAINT = 1e-6


class EdgeList(NamedTuple):
    """The pairs of a block that may carry a weight. Unused places hold the block's size."""

    senders: jax.Array
    receivers: jax.Array

    @classmethod
    def draw(cls, key: jax.Array, block: Block, max_edges: int) -> Self:
        """The block's edges, and random pairs that an attack or an augmenter may link."""
        share = _CANDIDATES_PER_EDGE * block.edge_count / jnp.maximum(block.non_edge_count, 1)
        drawn = pair_uniform(key, block.size, symmetric=not block.directed) < share
        room = min(block.size**2, 2 * max_edges + 64)
        listed = block.edges | (block.non_edges & drawn)
        receivers, senders = jnp.nonzero(listed, size=room, fill_value=block.size)
        return cls(senders, receivers)

    def graph(
        self, block: Block, features: jax.Array, *, candidates: bool = False
    ) -> jraph.GraphsTuple:
        """The listed pairs at the weights of `block`, with one node more, which pads.

        Pairs of no weight become loops on that node, so that an encoder which ignores weights
        ignores them too. An attack needs their gradients, and keeps them as faint `candidates`.
        """
        weights = block.adjacency.at[self.receivers, self.senders].get(mode="fill", fill_value=0)
        if candidates:
            weights += _FAINT * (self.senders < block.size)
        is_live = weights > 0
        return jraph.GraphsTuple(
            nodes=jnp.pad(features, [(0, 1), (0, 0)]),
            edges=jnp.where(is_live, weights, 1),
            senders=jnp.where(is_live, self.senders, block.size),
            receivers=jnp.where(is_live, self.receivers, block.size),
            globals=None,
            n_node=jnp.array([block.size + 1]),
            n_edge=jnp.array([len(weights)]),
        )

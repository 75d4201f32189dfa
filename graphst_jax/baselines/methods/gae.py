"""GAE (Kipf and Welling, 2016): a GCN whose inner products should give back the edges."""

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

from graphst_jax.baselines.method import Method
from graphst_jax.baselines.methods.gcn import Convolutions
from graphst_jax.baselines.on_graph import (
    BLOCK_SETTINGS,
    by_region,
    draw_block,
    node_inputs,
    patches_of,
)
from graphst_jax.city.multiview.batches import Patches
from graphst_jax.graphs.propagation import dense_propagation, sparse_propagation


class GAE(nn.Module):
    width: int

    def setup(self) -> None:
        self.encoder = Convolutions(self.width)

    def losses(self, data: Patches, key: jax.Array) -> dict[str, jax.Array]:
        graph, inputs = draw_block(data, key)
        nodes, linked = self.encoder(dense_propagation(graph), inputs), ~graph.non_edges
        errors = optax.sigmoid_binary_cross_entropy(nodes @ nodes.T, linked)
        halves = (jnp.sum(errors, where=m) / jnp.maximum(m.sum(), 1) for m in (linked, ~linked))
        return {"reconstruction": sum(halves, jnp.zeros(())) / 2}

    def embed(self, data: Patches) -> jax.Array:
        inputs = node_inputs(data)
        return by_region(
            self.encoder(sparse_propagation(data.cutter.graph, len(inputs)), inputs), data
        )


METHOD = Method(
    lambda city, config: (GAE(config.width), patches_of(city, config)),
    200,
    0.01,
    reads=BLOCK_SETTINGS,
)

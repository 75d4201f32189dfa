"""GCN (Kipf and Welling, 2017): two graph convolutions, here under GraphSage's loss."""

import jax
import jraph
from flax import linen as nn

from graphst_jax.baselines.method import Method
from graphst_jax.baselines.on_graph import GRAPH_SETTINGS, Walked, WalkTrained
from graphst_jax.graphs.propagation import Propagate, sparse_propagation


class Convolutions(nn.Module):
    """Â ReLU(Â X W₁) W₂."""

    width: int

    @nn.compact
    def __call__(self, propagate: Propagate, inputs: jax.Array) -> jax.Array:
        hidden = nn.relu(propagate(nn.Dense(self.width, use_bias=False)(inputs)))
        return propagate(nn.Dense(self.width, use_bias=False)(hidden))


class GCN(WalkTrained):
    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, inputs: jax.Array) -> jax.Array:
        return Convolutions(self.width)(sparse_propagation(graph, len(inputs)), inputs)


METHOD = Method(
    lambda city, config: (GCN(config.width), Walked.of(city, config)),
    200,
    0.003,
    l2=5e-4,
    reads=GRAPH_SETTINGS,
)

"""GAT (Veličković et al., 2018): two attention layers, here under GraphSage's loss."""

import jax
import jax.numpy as jnp
import jraph
from flax import linen as nn

from graphst_jax.baselines.method import Method
from graphst_jax.baselines.on_graph import GRAPH_SETTINGS, Walked, WalkTrained

_HEADS = 8


class Attention(nn.Module):
    """Each head takes a weighted mean over a node's senders; the heads are then joined."""

    heads: int
    width: int
    dropout: float = 0.0

    @nn.compact
    def __call__(self, senders: jax.Array, receivers: jax.Array, inputs: jax.Array) -> jax.Array:
        nodes = len(inputs)
        values = nn.DenseGeneral((self.heads, self.width), use_bias=False)(inputs)
        taste = self.param("taste", nn.initializers.glorot_uniform(), (2, self.heads, self.width))
        own, theirs = jnp.einsum("nhw,thw->tnh", values, taste)
        scores = nn.leaky_relu(own[receivers] + theirs[senders], 0.2)
        shares = jraph.segment_softmax(scores, receivers, nodes)
        shares = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))(shares)
        messages = (shares[..., None] * values[senders]).reshape(len(senders), -1)
        return jraph.segment_sum(messages, receivers, nodes)


class GAT(WalkTrained):
    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, inputs: jax.Array) -> jax.Array:
        ends = [
            jnp.append(end, jnp.arange(len(inputs))) for end in (graph.senders, graph.receivers)
        ]
        senders, receivers = ends
        hidden = nn.elu(Attention(_HEADS, -(-self.width // _HEADS))(senders, receivers, inputs))
        return Attention(1, self.width)(senders, receivers, hidden)


METHOD = Method(
    lambda city, config: (GAT(config.width), Walked.of(city, config)),
    200,
    0.005,
    l2=5e-4,
    reads=GRAPH_SETTINGS,
)

"""A graph attention encoder (Veličković et al., 2018) in place of the built-in one.

python examples/gat_encoder.py
graphst pretrain --out=runs/gat --encoder=examples.gat_encoder:GAT
"""

import jax
import jax.numpy as jnp
import jraph
from flax import linen as nn

import graphst_jax as gj


class GAT(nn.Module):
    """Each node adds what it chooses to hear from the nodes that send to it."""

    heads: int = 4

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple) -> jax.Array:
        nodes, width = graph.nodes.shape
        values = nn.DenseGeneral((self.heads, 8))(graph.nodes)
        sending, receiving = (nn.Dense(self.heads)(graph.nodes) for _ in range(2))
        logits = nn.leaky_relu(sending[graph.senders] + receiving[graph.receivers])
        # The attack works on the weights, so an edge should count for less as its weight falls.
        logits += jnp.log(graph.edges)[:, None]
        attention = jraph.segment_softmax(logits, graph.receivers, nodes)
        messages = attention[..., None] * values[graph.senders]
        heard = jraph.segment_sum(messages, graph.receivers, nodes).reshape(nodes, -1)
        return graph.nodes + nn.Dense(width, kernel_init=nn.initializers.zeros)(nn.elu(heard))


if __name__ == "__main__":
    city = gj.synthetic_city().to_city()
    result = gj.pretrain(city, encoder=GAT(), progress=True)
    errors = [step["adversarial"] for step in result.metrics]
    print(f"Error under the attack: {max(errors):.3f} at worst, and {errors[-1]:.3f} at the end")
    print("Most like R007:", *(id for id, _ in result.model.embed(city).similar("R007", top=3)))

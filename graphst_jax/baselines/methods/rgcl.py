"""RGCL (Li et al., 2022), with nodes as the items: views that keep what a generator values."""

import jax
import jax.numpy as jnp
from flax import linen as nn

from graphst_jax.baselines.method import Method
from graphst_jax.baselines.methods.gcn import Convolutions
from graphst_jax.baselines.on_graph import BLOCK_SETTINGS, Contrasted, draw_block, patches_of
from graphst_jax.city.multiview.batches import Patches
from graphst_jax.graphs.propagation import dense_propagation

_KEPT = 0.9


def keep_by_weight(key: jax.Array, weights: jax.Array) -> jax.Array:
    """The mask of a sample without replacement, in proportion to `weights`."""
    draws = jnp.log(weights + 0.001) + jax.random.gumbel(key, weights.shape)
    return draws >= jnp.sort(draws)[-round(_KEPT * len(weights))]


class RGCL(Contrasted):
    def setup(self) -> None:
        super().setup()
        self.generator, self.score = Convolutions(32), nn.Dense(1)

    def losses(self, data: Patches, key: jax.Array) -> dict[str, jax.Array]:
        block_key, *keys = jax.random.split(key, 3)
        graph, inputs = draw_block(data, block_key)
        worth = nn.softmax(self.score(self.generator(dense_propagation(graph), inputs))[:, 0] / 5)

        def view(key: jax.Array, weights: jax.Array) -> jax.Array:
            kept = keep_by_weight(key, jax.lax.stop_gradient(weights))
            thinned = graph.replace(adjacency=graph.adjacency * (kept[:, None] & kept))
            # The generator's only way to a gradient.
            return self.encode(thinned, inputs) * (0.9 + 0.1 * worth / worth.max())[:, None]

        anchors = self.encode(graph, inputs)
        rationale = self.likeness(anchors, view(keys[0], worth))
        complement = self.likeness(anchors, view(keys[1], worth.max() - worth))
        own = jnp.diagonal(rationale)
        shares = own / rationale.sum(axis=1) + 0.1 * own / (own + complement.sum(axis=1))
        return {"contrast": -jnp.log(shares).mean()}


METHOD = Method(
    lambda city, config: (RGCL(config.width, config.layers), patches_of(city, config)),
    300,
    1e-3,
    reads=BLOCK_SETTINGS | {"layers"},
)

"""GraphCL (You et al., 2020), with nodes as the items: agreement between two random corruptions."""

import jax
import jax.numpy as jnp

from graphst_jax.baselines.method import Method
from graphst_jax.baselines.on_graph import BLOCK_SETTINGS, Contrasted, draw_block, patches_of
from graphst_jax.city.augmenter import drop_at_random
from graphst_jax.city.multiview.batches import Patches


class GraphCL(Contrasted):
    def losses(self, data: Patches, key: jax.Array) -> dict[str, jax.Array]:
        block_key, *keys = jax.random.split(key, 3)
        graph, inputs = draw_block(data, block_key)
        views = (drop_at_random(key, graph, inputs) for key in keys)
        likeness = self.likeness(*(self.encode(view.graph, view.features) for view in views))
        negatives = jnp.sum(likeness, axis=1, where=~jnp.eye(graph.size, dtype=bool))
        return {"contrast": -jnp.log(jnp.diagonal(likeness) / negatives).mean()}


METHOD = Method(
    lambda city, config: (GraphCL(config.width, config.layers), patches_of(city, config)),
    300,
    1e-3,
    reads=BLOCK_SETTINGS | {"layers"},
)

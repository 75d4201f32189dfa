"""GraphSage (Hamilton et al., 2017): a node beside the mean of a sample of its neighbours."""

import jax
import jax.numpy as jnp
import jraph
from flax import linen as nn

from graphst_jax.baselines.method import Method
from graphst_jax.baselines.on_graph import GRAPH_SETTINGS, Walked, WalkTrained
from graphst_jax.city.contrast import normalise

_SAMPLES = (25, 10)


class GraphSage(WalkTrained):
    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple, inputs: jax.Array) -> jax.Array:
        hidden, half = inputs, self.width // 2
        for layer, samples in enumerate(_SAMPLES):
            hidden = nn.relu(hidden) if layer else hidden
            around = self.neighbours_mean(graph, nn.Dense(half, use_bias=False)(hidden), samples)
            hidden = jnp.hstack([nn.Dense(self.width - half, use_bias=False)(hidden), around])
        return normalise(hidden)

    def neighbours_mean(self, graph: jraph.GraphsTuple, rows: jax.Array, samples: int) -> jax.Array:
        """Over a sample in training, and over all of them afterwards."""
        senders = jnp.asarray(graph.senders)
        if not self.has_rng("dropout"):
            return jraph.segment_mean(rows[senders], graph.receivers, len(rows))
        bounds = jnp.searchsorted(graph.receivers, jnp.arange(len(rows) + 1))[:, None]
        first, end = bounds[:-1], bounds[1:]
        edges = jax.random.randint(self.make_rng("dropout"), (len(rows), samples), first, end)
        return rows[senders[edges]].mean(axis=1) * (end > first)


METHOD = Method(
    lambda city, config: (GraphSage(config.width), Walked.of(city, config)),
    1000,
    1e-3,
    reads=GRAPH_SETTINGS,
)

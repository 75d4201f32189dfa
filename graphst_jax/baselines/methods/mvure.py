"""MVURE (Zhang et al., 2020): attention on each view's graph, shared and fused by gates.

It has no check-in view, since a city here has no check-ins.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from sklearn.preprocessing import scale

from graphst_jax.baselines import matrices
from graphst_jax.baselines.method import Method
from graphst_jax.baselines.methods.gat import Attention
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City

_HEADS = 12


class Arrays(NamedTuple):
    """`graphs` has the (2, edges) receivers and senders for origins, destinations and POIs."""

    noise: np.ndarray
    graphs: list[np.ndarray]
    trips: np.ndarray
    similarity: np.ndarray


class MVURE(nn.Module):
    width: int

    @nn.compact
    def __call__(self, arrays: Arrays) -> tuple[jax.Array, jax.Array]:
        """(views, regions, width) each view's vectors, and their (regions, width) fusion."""
        layers = [Attention(_HEADS, -(-self.width // _HEADS), dropout=0.2) for _ in arrays.graphs]
        encoded = [
            layer(senders, receivers, jnp.asarray(arrays.noise))
            for layer, (receivers, senders) in zip(layers, arrays.graphs, strict=True)
        ]
        views = nn.relu(jnp.stack(encoded))
        queries, keys = (nn.DenseGeneral((4, 48))(views) for _ in range(2))
        shares = nn.dot_product_attention_weights(queries, keys).mean(axis=1)
        views = 0.2 * views + 0.8 * shares @ views
        return views, jnp.sum(nn.sigmoid(nn.Dense(views.shape[2])(views)) * views, axis=0)

    def losses(self, arrays: Arrays, key: jax.Array) -> dict[str, jax.Array]:
        views, fused = self(arrays)
        origins, destinations, pois = (views + fused) / 2
        return {
            "flow": matrices.flow_loss(origins, destinations, jnp.asarray(arrays.trips)),
            "pois": jnp.mean((pois @ pois.T - arrays.similarity) ** 2),
        }

    def embed(self, arrays: Arrays) -> jax.Array:
        return self(arrays)[1]


def build(city: City, config: Config) -> tuple[MVURE, Arrays]:
    assert city.pois is not None
    trips, similarity = matrices.trips(city), matrices.cosines(city.pois)

    def edges(matrix: np.ndarray, count: int) -> np.ndarray:
        kept = matrices.top_of_rows(matrix, count) & matrices.top_of_rows(matrix.T, count).T
        return np.argwhere(kept | np.eye(city.regions, dtype=bool)).T

    noise = scale(np.random.default_rng(config.seed).random((city.regions, 250)), axis=1)
    graphs = [edges(trips, 20), edges(trips.T, 20), edges(similarity, 15)]
    return MVURE(config.width), Arrays(noise, graphs, trips, similarity)


METHOD = Method(build, steps=2000, learning_rate=0.005, needs=("pois", "flows"), reads=frozenset())

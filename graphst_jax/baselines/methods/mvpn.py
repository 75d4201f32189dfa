"""After MV-PN (Fu et al., 2019): an autoencoder of POI networks that keeps like regions close."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from graphst_jax.baselines import matrices
from graphst_jax.baselines.method import Method
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.networks import MLP

Arrays = tuple[np.ndarray, np.ndarray]
"""Each region's two networks in a row, and its similarity to its ten likest regions."""


class MVPN(nn.Module):
    width: int
    inputs: int

    def setup(self) -> None:
        self.encoder, self.decoder = MLP(256, self.width), MLP(256, self.inputs)

    def losses(self, arrays: Arrays, key: jax.Array) -> dict[str, jax.Array]:
        (networks, similarity), codes = arrays, self.embed(arrays)
        squares = jnp.sum(codes**2, axis=1)
        apart = squares[:, None] + squares - 2 * codes @ codes.T
        return {
            "reconstruction": jnp.sum((self.decoder(codes) - networks) ** 2, axis=1).mean(),
            "locality": 0.1 * jnp.sum(similarity * apart, axis=1).mean(),
        }

    def embed(self, arrays: Arrays) -> jax.Array:
        return self.encoder(jnp.asarray(arrays[0]))


def build(city: City, config: Config) -> tuple[MVPN, Arrays]:
    assert city.pois is not None
    networks = np.hstack(list(matrices.category_networks(city)))
    similarity = matrices.cosines(city.pois) * (1 - np.eye(city.regions))
    likest = similarity * matrices.top_of_rows(similarity, 10)
    return MVPN(config.width, networks.shape[1]), (networks, likest)


METHOD = Method(build, steps=500, learning_rate=1e-3, needs=("pois", "flows"), reads=frozenset())

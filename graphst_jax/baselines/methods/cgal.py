"""After CGAL (Zhang et al., 2019): an autoencoder of POI networks, against two discriminators.

Each tells a row of real similarities between regions from a row of the codes' cosines.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from graphst_jax.baselines import matrices
from graphst_jax.baselines.method import Method
from graphst_jax.city.config import Config
from graphst_jax.city.contrast import normalise
from graphst_jax.city.data.city import City
from graphst_jax.city.networks import MLP

Arrays = tuple[np.ndarray, np.ndarray]
"""(2, regions, entries) networks, and (2, regions, regions) similarities of POIs and of trips."""

_JUDGE = MLP(64, 1, parent=None)


class CGAL(nn.Module):
    width: int
    regions: int
    entries: int

    def setup(self) -> None:
        self.encoders, self.merge = [nn.Dense(256) for _ in range(2)], nn.Dense(self.width)
        self.decoders = [MLP(256, self.entries) for _ in range(2)]
        row = jnp.zeros(self.regions)
        self.judges = [self.param(f"judge_{view}", _JUDGE.init, row) for view in range(2)]

    def losses(self, arrays: Arrays, key: jax.Array) -> dict[str, jax.Array]:
        """Both players move in each step, and neither's loss reaches the other's weights."""
        (networks, similarities), codes = arrays, self.embed(arrays)
        fake, hold = normalise(codes) @ normalise(codes).T, jax.lax.stop_gradient

        def doubt(judge: Any, rows: jax.Array, sign: int) -> jax.Array:
            return nn.softplus(-sign * jnp.asarray(_JUDGE.apply(judge, rows))).mean()

        decoded = jnp.stack([decode(codes) for decode in self.decoders])
        judging = [
            doubt(judge, real, 1) + doubt(judge, hold(fake), -1)
            for judge, real in zip(self.judges, similarities, strict=True)
        ]
        return {
            "reconstruction": jnp.sum((decoded - networks) ** 2, axis=(0, 2)).mean(),
            "fooling": 0.1 * jnp.stack([doubt(hold(j), fake, 1) for j in self.judges]).sum(),
            "judging": jnp.stack(judging).sum(),
        }

    def embed(self, arrays: Arrays) -> jax.Array:
        parts = [encode(network) for encode, network in zip(self.encoders, arrays[0], strict=True)]
        return self.merge(nn.relu(jnp.hstack(parts)))


def build(city: City, config: Config) -> tuple[CGAL, Arrays]:
    assert city.pois is not None
    networks, slots = matrices.category_networks(city), matrices.trips_by_slot(city)
    rhythm = np.vstack([slots.sum(axis=1), slots.sum(axis=2)]).T if city.slots > 1 else slots[0]
    similarities = np.stack([matrices.cosines(city.pois), matrices.cosines(rhythm)])
    return CGAL(config.width, *networks.shape[1:]), (networks, similarities)


METHOD = Method(build, steps=500, learning_rate=1e-3, needs=("pois", "flows"), reads=frozenset())

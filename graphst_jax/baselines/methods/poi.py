"""TF-IDF of the POI counts: a region is a document, and a category a word. Nothing is trained."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from sklearn.feature_extraction.text import TfidfTransformer

from graphst_jax.baselines.method import Method
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City


class Fixed(nn.Module):
    def losses(self, rows: jax.Array, key: jax.Array) -> dict[str, jax.Array]:
        return {"none": jnp.zeros(())}

    def embed(self, rows: jax.Array) -> jax.Array:
        return rows


def build(city: City, config: Config) -> tuple[Fixed, np.ndarray]:
    rows = TfidfTransformer().fit_transform(city.pois).toarray()
    if rows.shape[1] > config.width:
        rows = rows @ np.linalg.svd(rows, full_matrices=False).Vh[: config.width].T
    return Fixed(), np.pad(rows, [(0, 0), (0, config.width - rows.shape[1])])


METHOD = Method(build, steps=0, learning_rate=0, needs=("pois",), reads=frozenset())

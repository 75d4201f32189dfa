"""MGFN (Wu et al., 2022): slots grouped into patterns, and attention across those and regions.

A region's own rows are joined, where the published code joins those of consecutive regions.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from scipy import special
from scipy.spatial import distance
from sklearn.cluster import AgglomerativeClustering

from graphst_jax.baselines import matrices
from graphst_jax.baselines.method import Method
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.networks import MLP

Arrays = tuple[np.ndarray, np.ndarray]
"""(regions, patterns, regions) trips out, and all trips."""

_PATTERNS, _HIDDEN = 7, 96


def patterns(slots: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """Sums the (slots, origins, destinations) trips that are alike in size, spread and shape."""
    if len(slots) <= _PATTERNS:
        return slots
    flat, lopsided = slots.reshape(len(slots), -1), np.abs(slots - slots.mT).sum(axis=(1, 2))
    traits = [flat.mean(axis=1), flat.var(axis=1), lopsided, flat > flat.mean(axis=0)]
    gaps = np.abs(hours[:, None] - hours)
    apart = np.zeros_like(gaps)
    for trait in (trait.reshape(len(slots), -1) for trait in traits):
        own = distance.cdist(trait, trait, "cityblock")
        own *= special.expit(np.minimum(gaps, 24 - gaps) / 24)
        apart += own / max(own.max(), 1e-30)
    grouping = AgglomerativeClustering(_PATTERNS, metric="precomputed", linkage="complete")
    groups = grouping.fit_predict(apart)
    return np.stack([slots[groups == group].sum(axis=0) for group in range(_PATTERNS)])


class Transformer(nn.Module):
    """Attention along the last axis but one."""

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        drop = nn.Dropout(0.1, deterministic=not self.has_rng("dropout"))
        x = nn.LayerNorm()(x + drop(nn.MultiHeadDotProductAttention(4)(x)))
        return nn.LayerNorm()(x + drop(MLP(2 * _HIDDEN, _HIDDEN)(x)))


class MGFN(nn.Module):
    width: int

    @nn.compact
    def __call__(self, outflows: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Each region's embedding, and its vectors as an origin and as a destination."""
        # A region with no trips would be all zeros, where layer norm has no finite gradient.
        within = nn.Dense(_HIDDEN, bias_init=nn.initializers.normal(0.1))(outflows)
        for _ in range(3):
            within = Transformer()(within)
        across = Transformer()(within.swapaxes(0, 1)).swapaxes(0, 1)
        mix = self.param("mix", lambda _: jnp.array([0.7, 0.3]))
        joined = (mix[0] * within + mix[1] * across).reshape(len(outflows), -1)
        hidden = nn.leaky_relu(nn.Dense(2 * _HIDDEN)(nn.Dense(2 * _HIDDEN)(joined)), 0.3)
        rows = nn.leaky_relu(nn.Dense(self.width)(hidden), 0.3)
        return rows, nn.Dense(self.width)(rows), nn.Dense(self.width)(rows)

    def losses(self, arrays: Arrays, key: jax.Array) -> dict[str, jax.Array]:
        _, origins, destinations = self(jnp.asarray(arrays[0]))
        return {"flow": matrices.flow_loss(origins, destinations, jnp.asarray(arrays[1]))}

    def embed(self, arrays: Arrays) -> jax.Array:
        return self(jnp.asarray(arrays[0]))[0]


def build(city: City, config: Config) -> tuple[MGFN, Arrays]:
    hours = np.arange(city.slots) * (168 if city.period == "week" else 24) / city.slots % 24
    grouped = patterns(matrices.trips_by_slot(city), hours)
    return MGFN(config.width), (grouped.swapaxes(0, 1) / grouped.std(), matrices.trips(city))


METHOD = Method(build, steps=1000, learning_rate=5e-4, needs=("flows",), l2=5e-4, reads=frozenset())

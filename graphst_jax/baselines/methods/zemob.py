"""ZE-Mob (Yao et al., 2018): factorises how regions go with departures and arrivals elsewhere."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from scipy import optimize, special

from graphst_jax.baselines import matrices
from graphst_jax.baselines.method import Method
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City

Arrays = tuple[np.ndarray, np.ndarray]
"""(regions, events) positive pointwise mutual information, and the weight of each entry."""


class Factors(nn.Module):
    shape: tuple[int, int]
    width: int

    def setup(self) -> None:
        start = nn.initializers.normal(0.3 / self.width)
        self.regions = self.param("regions", start, (self.shape[0], self.width))
        self.events = self.param("events", start, (self.shape[1], self.width))

    def losses(self, arrays: Arrays, key: jax.Array) -> dict[str, jax.Array]:
        information, weights = arrays
        return {"error": jnp.sum(weights * (information - self.regions @ self.events.T) ** 2) / 2}

    def embed(self, _: Arrays) -> jax.Array:
        return self.regions


def gravity(trips: np.ndarray, kilometres: np.ndarray) -> np.ndarray:
    """Where each origin's trips would go, by size and a decay with distance that is fitted."""
    size = np.log(trips.sum(axis=0).clip(1e-30))

    def shares(log_decay: float) -> np.ndarray:
        return special.softmax(size - np.exp(log_decay) * kilometres, axis=1)

    def error(log_decay: float) -> float:
        return np.sum((trips - trips.sum(axis=1, keepdims=True) * shares(log_decay)) ** 2)

    return shares(optimize.minimize_scalar(error, bounds=(-7, 3)).x)


def build(city: City, config: Config) -> tuple[Factors, Arrays]:
    assert city.flows is not None
    flows, trips, kilometres = city.flows, matrices.trips(city), matrices.kilometres(city)
    by_slot = (
        [side[slot :: city.slots] for slot in range(city.slots)]
        for side in (flows, flows.T.tocsr())
    )
    counts = np.hstack([sum(slots[1:], slots[0]).toarray() for slots in by_slot])
    pull = gravity(trips, np.zeros_like(trips) if kilometres is None else kilometres)
    weights = np.repeat(np.hstack([pull, pull.T]), city.slots, axis=1)
    counts, weights = (table[:, counts.any(axis=0)] for table in (counts, weights))
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / counts.sum()
    information = np.log2((counts / expected.clip(1e-30)).clip(1))
    return Factors(counts.shape, config.width), (information, weights)


METHOD = Method(build, steps=500, learning_rate=0.01, needs=("flows",), reads=frozenset())

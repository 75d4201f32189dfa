"""HDGE (Wang and Li, 2017): skip-gram on walks that follow trips or nearness, a slot per step.

As in the authors' code, the two kinds of walk are pooled, and those along trips start where trips
do. A busy region is therefore a common word, which is all that the vectors learn of volumes.
"""

import numpy as np
from scipy import sparse

from graphst_jax.baselines import matrices
from graphst_jax.baselines.method import Method
from graphst_jax.baselines.walks import Corpus, WalkVectors, walk
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City

_LENGTH = 8
_NEAREST = 10
_FLOW_WALKS, _SPATIAL_WALKS = 200_000, 16_000


def build(city: City, config: Config) -> tuple[WalkVectors, Corpus]:
    trips = _through_slots(matrices.trips_by_slot(city))
    departures, nodes = trips.sum(axis=1), trips.shape[0]
    rng = np.random.default_rng(config.seed)
    starts = rng.choice(nodes, _FLOW_WALKS, p=departures / departures.sum())
    if (kilometres := matrices.kilometres(city)) is None:
        corpus = walk(trips, starts, _LENGTH, config.seed)
    else:
        nearness = np.exp(-kilometres)
        nearness *= matrices.top_of_rows(nearness, _NEAREST)
        near = _through_slots(np.broadcast_to(nearness, (city.slots, *nearness.shape)))
        # A walk that finds no trip leaving in its slot goes on to a region nearby.
        onward = trips + sparse.diags_array((departures == 0).astype(float)) @ near
        everywhere = np.arange(max(nodes, _SPATIAL_WALKS)) % nodes
        by_trips = walk(onward, starts, _LENGTH, config.seed)
        by_nearness = walk(near, everywhere, _LENGTH, config.seed)
        corpus = Corpus.of(np.concatenate([by_trips.walks, by_nearness.walks]), nodes)
    return WalkVectors(city.regions, nodes, config.width, window=_LENGTH), corpus


def _through_slots(moves: np.ndarray) -> sparse.csr_array:
    """From (slots, origins, destinations) to links that each end in the following slot."""
    slots, regions, _ = moves.shape
    slot, origin, destination = np.nonzero(moves)
    ends = origin * slots + slot, destination * slots + (slot + 1) % slots
    return sparse.csr_array((moves[slot, origin, destination], ends), (regions * slots,) * 2)


METHOD = Method(build, steps=1000, learning_rate=0.005, needs=("flows",), reads=frozenset())

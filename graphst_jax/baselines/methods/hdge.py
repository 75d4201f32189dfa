"""HDGE (Wang and Li, 2017): skip-gram on walks that follow trips or nearness, a slot per step."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from graphst_jax.baselines import matrices
from graphst_jax.baselines.method import Method
from graphst_jax.baselines.walks import Corpus, WalkVectors, walk
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City

_LENGTH = 8


def build(city: City, config: Config) -> tuple[WalkVectors, Corpus]:
    moves = np.stack([normalize(slot, "l1") for slot in matrices.trips_by_slot(city)])
    if (kilometres := matrices.kilometres(city)) is not None:
        nearness = np.exp(-kilometres)
        moves += normalize(nearness * matrices.top_of_rows(nearness, 10), "l1")
    slot, origin, destination = np.nonzero(moves)
    slots, nodes = city.slots, city.regions * city.slots
    ends = origin * slots + slot, destination * slots + (slot + 1) % slots
    weights = sparse.csr_array((moves[slot, origin, destination], ends), (nodes, nodes))
    corpus = walk(weights, np.repeat(np.arange(nodes), max(30, 240 // slots)), _LENGTH, config.seed)
    return WalkVectors(city.regions, nodes, config.width, window=_LENGTH), corpus


METHOD = Method(build, steps=1000, learning_rate=0.005, needs=("flows",), reads=frozenset())

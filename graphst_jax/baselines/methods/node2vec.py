"""Node2vec (Grover and Leskovec, 2016): skip-gram on random walks over the graph alone."""

import numpy as np

from graphst_jax.baselines.method import Method
from graphst_jax.baselines.on_graph import LINK_SETTINGS, patches_of, undirected_weights
from graphst_jax.baselines.walks import Corpus, WalkVectors, walk
from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City

RETURN, IN_OUT = 1.0, 1.0  # the paper's p and q, at the defaults of its code


def build(city: City, config: Config) -> tuple[WalkVectors, Corpus]:
    weights = undirected_weights(patches_of(city, config))
    nodes = weights.shape[0]
    corpus = walk(weights, np.repeat(np.arange(nodes), 10), 80, config.seed, p=RETURN, q=IN_OUT)
    return WalkVectors(city.regions, nodes, config.width, window=10), corpus


METHOD = Method(build, steps=1000, learning_rate=0.005, reads=LINK_SETTINGS)

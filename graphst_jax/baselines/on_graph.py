"""GraphST's own graph and inputs, for the methods that are defined on any graph."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from flax import linen as nn
from scipy import sparse

from graphst_jax.baselines.walks import Corpus, skip_gram, walk
from graphst_jax.city.config import Config
from graphst_jax.city.contrast import normalise
from graphst_jax.city.data.city import City
from graphst_jax.city.multiview.batches import Patches
from graphst_jax.city.multiview.learner import prepare_graph
from graphst_jax.city.networks import MLP, ConvolutionSum
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.propagation import dense_propagation, sparse_propagation

TEMPERATURE = 0.2

LINK_SETTINGS = frozenset({"mobility", "poi_neighbours", "poi_threshold", "geography_neighbours"})
GRAPH_SETTINGS = LINK_SETTINGS | {"features", "empty"}
BLOCK_SETTINGS = GRAPH_SETTINGS | {"block_nodes"}


def patches_of(city: City, config: Config) -> Patches:
    return prepare_graph(city, config, jax.random.key(config.seed))[1]


def undirected_weights(data: Patches) -> sparse.csr_array:
    graph, nodes = jax.device_get(data.cutter.graph), len(data.cutter.in_degree)
    weights = sparse.csr_array((graph.edges, (graph.senders, graph.receivers)), (nodes, nodes))
    return weights.maximum(weights.T)


def node_inputs(data: Patches) -> jax.Array:
    return data.inputs[data.cutter.graph.nodes["region"]]


def by_region(nodes: jax.Array, data: Patches) -> jax.Array:
    return nodes.reshape(len(data.inputs), -1, nodes.shape[1]).mean(axis=1)


def draw_block(data: Patches, key: jax.Array) -> tuple[Block, jax.Array]:
    """A block's graph, and its nodes' inputs."""
    block = data.draw(key)
    return block.graph, block.neighbourhoods[block.node_region, 0]


class Walked(NamedTuple):
    data: Patches
    corpus: Corpus

    @classmethod
    def of(cls, city: City, config: Config) -> Self:
        data = patches_of(city, config)
        weights = undirected_weights(data)
        return cls(data, walk(weights, np.repeat(np.arange(weights.shape[0]), 50), 5, config.seed))


class WalkTrained(nn.Module):
    """An encoder of the whole graph under GraphSage's loss; a subclass gives `__call__`."""

    width: int

    def __call__(self, graph: jraph.GraphsTuple, inputs: jax.Array) -> jax.Array:
        raise NotImplementedError

    def losses(self, walked: Walked, key: jax.Array) -> dict[str, jax.Array]:
        nodes = self(walked.data.cutter.graph, node_inputs(walked.data))
        return {"skip_gram": skip_gram(nodes, nodes, walked.corpus, key, window=4, negatives=1)}

    def embed(self, walked: Walked) -> jax.Array:
        return by_region(self(walked.data.cutter.graph, node_inputs(walked.data)), walked.data)


class Contrasted(nn.Module):
    """GraphST's encoder and a projection head; a subclass gives `losses`."""

    width: int
    layers: int

    def setup(self) -> None:
        self.lift, self.encoder = nn.Dense(self.width), ConvolutionSum(self.layers)
        self.head = MLP(self.width)

    def encode(self, graph: Block, inputs: jax.Array) -> jax.Array:
        return self.encoder(dense_propagation(graph), self.lift(inputs))

    def likeness(self, first: jax.Array, second: jax.Array) -> jax.Array:
        """(nodes, nodes) exp(cosine / τ), behind the head."""
        return jnp.exp(normalise(self.head(first)) @ normalise(self.head(second)).T / TEMPERATURE)

    def embed(self, data: Patches) -> jax.Array:
        inputs = node_inputs(data)
        propagate = sparse_propagation(data.cutter.graph, len(inputs))
        return by_region(self.encoder(propagate, self.lift(inputs)), data)

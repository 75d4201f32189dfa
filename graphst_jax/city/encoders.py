"""How a step calls an encoder: a built-in one on dense blocks, a user's on jraph graphs."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jraph
from flax import linen as nn

from graphst_jax.errors import GraphSTError, InputError
from graphst_jax.graphs.block_attack import BlockGradient, by_autodiff
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.edge_lists import EdgeList
from graphst_jax.graphs.propagation import (
    Propagate,
    adjacency_gradient,
    dense_propagation,
    sparse_propagation,
)
from graphst_jax.training.objective import Params, apply_part, init_part

GraphEncoder = Callable[[jraph.GraphsTuple], jax.Array]
"""A graph with (nodes, width) `nodes` and (edges,) weights → (nodes, width). A function, or a Flax
module."""

EncodingLoss = Callable[[Callable[[jax.Array], jax.Array], jax.Array], jax.Array]
"""(a function that encodes features on the attacked graph, the attacked inputs) → a scalar."""


class BlockEncoder(NamedTuple):
    """An encoder with its weights, for one block and the graphs that are made from it."""

    encode: Callable[[Block, jax.Array], jax.Array]
    gradient_of: Callable[[EncodingLoss], BlockGradient]


class Encoder(Protocol):
    def init(self, key: jax.Array, block: Block, features: jax.Array) -> Params: ...

    def on_block(self, params: Params, block: Block, key: jax.Array) -> BlockEncoder: ...

    def on_graph(self, params: Params, graph: jraph.GraphsTuple, features: jax.Array) -> jax.Array:
        """(nodes, width) for a whole sparse graph."""


@dataclasses.dataclass(frozen=True)
class Propagating:
    """A `module(propagate, features)`. It never sees an edge, which allows dense products."""

    module: nn.Module

    def init(self, key: jax.Array, block: Block, features: jax.Array) -> Params:
        return init_part(self.module, key, dense_propagation(block), features)

    def on_block(self, params: Params, block: Block, key: jax.Array) -> BlockEncoder:
        def encode(graph: Block, features: jax.Array) -> jax.Array:
            return apply_part(self.module, params, dense_propagation(graph), features)

        def gradient_of(loss: EncodingLoss) -> BlockGradient:
            def propagated(propagate: Propagate, inputs: jax.Array) -> jax.Array:
                return loss(lambda x: apply_part(self.module, params, propagate, x), inputs)

            return lambda graph, inputs: adjacency_gradient(propagated, graph, inputs)

        return BlockEncoder(encode, gradient_of)

    def on_graph(self, params: Params, graph: jraph.GraphsTuple, features: jax.Array) -> jax.Array:
        return apply_part(self.module, params, sparse_propagation(graph, len(features)), features)


@dataclasses.dataclass(frozen=True)
class OnEdges:
    """A user's `GraphEncoder`, for blocks of up to `max_edges`."""

    module: GraphEncoder
    max_edges: int

    def init(self, key: jax.Array, block: Block, features: jax.Array) -> Params:
        """Traces the encoder, so that a broken one fails before anything compiles."""
        graph = EdgeList.draw(key, block, self.max_edges).graph(block, features)
        try:
            params = init_part(self.module, key, graph)
            encoded = apply_part(self.module, params, graph)
        except GraphSTError:
            raise
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"--encoder failed on a jraph graph: {reason}") from error
        if (shape := getattr(encoded, "shape", None)) != graph.nodes.shape:
            found = f"a {type(encoded).__name__}" if shape is None else f"shape {shape}"
            raise InputError(
                f"--encoder must return an array shaped like graph.nodes, here "
                f"{graph.nodes.shape}, not {found}."
            )
        return params

    def on_block(self, params: Params, block: Block, key: jax.Array) -> BlockEncoder:
        pairs = EdgeList.draw(key, block, self.max_edges)

        def encode(graph: Block, features: jax.Array, candidates: bool = False) -> jax.Array:
            padded = pairs.graph(graph, features, candidates=candidates)
            return apply_part(self.module, params, padded)[:-1]

        def gradient_of(loss: EncodingLoss) -> BlockGradient:
            return by_autodiff(lambda graph, inputs: loss(lambda x: encode(graph, x, True), inputs))

        return BlockEncoder(encode, gradient_of)

    def on_graph(self, params: Params, graph: jraph.GraphsTuple, features: jax.Array) -> jax.Array:
        return apply_part(self.module, params, graph._replace(nodes=features))

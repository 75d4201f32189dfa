"""Fixed-size dense blocks, cut on the device from a sparse graph."""

from typing import Self

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from flax import struct
from scipy import sparse


class Block(struct.PyTreeNode):
    """The subgraph among some nodes.

    Attributes:
        adjacency: (nodes, nodes) weight of the edge from column to row; the diagonal is zero.
        outside_in: (nodes,) weight received from nodes outside the block.
        outside_out: (nodes,) weight sent to nodes outside the block.
        typical_weight: () the whole graph's median edge weight, which an added edge is given.
        directed: False promises that `adjacency` is symmetric.
    """

    adjacency: jax.Array
    outside_in: jax.Array
    outside_out: jax.Array
    typical_weight: jax.Array
    directed: bool = struct.field(pytree_node=False)

    @property
    def size(self) -> int:
        return self.adjacency.shape[-1]

    @property
    def edges(self) -> jax.Array:
        """(nodes, nodes) mask of the pairs that are linked."""
        return self.adjacency > 0

    @property
    def non_edges(self) -> jax.Array:
        """(nodes, nodes) mask of the pairs of different nodes that are not linked."""
        return ~self.edges & ~jnp.eye(self.size, dtype=bool)

    @property
    def edge_count(self) -> jax.Array:
        """As a float, which XLA sums several times as fast as an integer."""
        return jnp.sum(self.edges, dtype=jnp.float32)

    @property
    def non_edge_count(self) -> jax.Array:
        return self.size * (self.size - 1) - self.edge_count


def to_jraph(adjacency: sparse.sparray) -> jraph.GraphsTuple:
    """The graph whose edge from i to j weighs `adjacency[i, j]`, sorted by receiver."""
    incoming = sparse.csr_array(adjacency.T).tocoo()
    if not incoming.nnz:  # XLA cannot index an empty array, so keep one edge of no weight
        incoming = sparse.coo_array(([0.0], ([0], [0])), adjacency.shape)
    return jraph.GraphsTuple(
        nodes=None,
        edges=incoming.data.astype(np.float32),
        senders=incoming.col.astype(np.int32),
        receivers=incoming.row.astype(np.int32),
        globals=None,
        n_node=np.array([adjacency.shape[0]], np.int32),
        n_edge=np.array([incoming.nnz], np.int32),
    )


def degrees(graph: jraph.GraphsTuple, nodes: int) -> tuple[jax.Array, jax.Array]:
    """The weight that each node receives, and the weight that it sends."""
    return (
        jraph.segment_sum(graph.edges, graph.receivers, nodes),
        jraph.segment_sum(graph.edges, graph.senders, nodes),
    )


class BlockCutter(struct.PyTreeNode):
    """A graph indexed by receiver, so that a cut reads only the edges of the block's nodes."""

    graph: jraph.GraphsTuple
    first_edge: jax.Array
    in_degree: jax.Array
    out_degree: jax.Array
    typical_weight: jax.Array
    max_edges: int = struct.field(pytree_node=False)
    directed: bool = struct.field(pytree_node=False)

    @classmethod
    def index(cls, graph: jraph.GraphsTuple, node_sets: np.ndarray, *, directed: bool) -> Self:
        """Prepares a graph from `to_jraph` for cutting any row of (sets, nodes) `node_sets`."""
        nodes = int(graph.n_node[0])
        first_edge = np.searchsorted(graph.receivers, np.arange(nodes + 1)).astype(np.int32)
        in_degree, out_degree = jax.jit(degrees, static_argnums=1)(graph, nodes)
        return cls(
            graph=jax.device_put(graph),
            first_edge=jax.device_put(first_edge),
            in_degree=in_degree,
            out_degree=out_degree,
            typical_weight=jax.device_put(np.median(graph.edges) or np.float32(1)),
            max_edges=max(1, int(np.diff(first_edge)[node_sets].sum(axis=1).max())),
            directed=directed,
        )

    def padded(self) -> Self:
        """With sizes rounded up, so that a similar graph finds its step compiled already."""
        spare = (0, _rounded_up(len(self.graph.edges)) - len(self.graph.edges))
        per_edge = {
            n: np.pad(getattr(self.graph, n), spare) for n in ("edges", "senders", "receivers")
        }
        return self.replace(
            graph=self.graph._replace(**per_edge), max_edges=_rounded_up(self.max_edges)
        )

    def cut(self, nodes: jax.Array) -> Block:
        """The block among the distinct `nodes`, in their order."""
        size = len(nodes)
        first = self.first_edge[nodes]
        counts = self.first_edge[nodes + 1] - first
        ends = jnp.cumsum(counts)

        # Lay the nodes' incoming edges end to end. Row or column `size` marks one to leave out.
        position = jnp.arange(self.max_edges)
        row = jnp.zeros_like(position).at[ends].add(1, mode="drop").cumsum()
        edge = position + (first - ends + counts).at[row].get(mode="clip")
        column_of = jnp.full(len(self.in_degree), size).at[nodes].set(jnp.arange(size))
        column = column_of[self.graph.senders.at[edge].get(mode="clip")]
        weight = self.graph.edges.at[edge].get(mode="clip")

        adjacency = jnp.zeros((size, size), weight.dtype).at[row, column].set(weight, mode="drop")
        return Block(
            adjacency=adjacency,
            outside_in=jnp.maximum(self.in_degree[nodes] - adjacency.sum(axis=1), 0),
            outside_out=jnp.maximum(self.out_degree[nodes] - adjacency.sum(axis=0), 0),
            typical_weight=self.typical_weight,
            directed=self.directed,
        )


def _rounded_up(count: int) -> int:
    """By at most a quarter."""
    step = 2 ** max(count.bit_length() - 3, 0)
    return count + -count % step

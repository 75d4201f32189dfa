"""Graphs like the authors' own, as blocks for the paper's step."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from graphst_jax.city.multiview.model import CityBlock
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.patches import grow_patches


def synthetic_graph(nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Features and an adjacency in the proportions of the authors' graph of New York."""
    rng = np.random.default_rng(0)
    regions = round(nodes * 180 / 1388)
    features = rng.normal(size=(regions, 96))[np.arange(nodes) % regions]
    pairs = np.column_stack(np.triu_indices(nodes, 1))
    edges = rng.choice(pairs, round(len(pairs) * 49772 / 962578), replace=False)
    return features, undirected(edges, nodes)


def load_graph(path: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as archive:
        return archive["features"], undirected(archive["edges"], len(archive["features"]))


def undirected(edges: np.ndarray, nodes: int) -> np.ndarray:
    adjacency = np.zeros((nodes, nodes), np.float32)
    adjacency[edges[:, 0], edges[:, 1]] = adjacency[edges[:, 1], edges[:, 0]] = 1
    return adjacency


def as_block(features: np.ndarray, adjacency: np.ndarray, nodes: np.ndarray) -> CityBlock:
    """The block among `nodes`. Equal features mark a region, whose nodes take the views in turn."""
    inputs, region = np.unique(features[nodes].astype(np.float32), axis=0, return_inverse=True)
    view = np.array([np.sum(region[:node] == region[node]) % 3 for node in range(len(nodes))])
    inner = adjacency[np.ix_(nodes, nodes)]
    outside = adjacency[nodes].sum(axis=1) - inner.sum(axis=1)
    has_view = np.zeros((len(inputs), 3), bool)
    has_view[region, view] = True
    return CityBlock(
        graph=Block(inner, outside, outside, np.float32(1), directed=False),
        neighbourhoods=inputs[(np.arange(len(inputs))[:, None] + np.arange(9)) % len(inputs)],
        node_region=region,
        node_view=view,
        has_view=has_view,
    )


def patches(features: np.ndarray, adjacency: np.ndarray, size: int, count: int) -> CityBlock:
    """A batch of blocks, padded with regions that have no view to the same number."""

    def padded(*arrays: np.ndarray) -> jax.Array:
        shape = np.max([array.shape for array in arrays], axis=0).astype(int)
        widths = [[(0, extra) for extra in shape - array.shape] for array in arrays]
        return jnp.stack(
            [np.pad(a, w) if a.ndim else a for a, w in zip(arrays, widths, strict=True)]
        )

    rng = np.random.default_rng(0)
    chosen = grow_patches(sparse.csr_array(adjacency), size=size, count=count, rng=rng)
    return jax.tree.map(padded, *(as_block(features, adjacency, nodes) for nodes in chosen))

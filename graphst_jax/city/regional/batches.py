"""The default's blocks, drawn on the device from the whole data and from degraded copies of it."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

import jax
import numpy as np
from flax import struct
from scipy import sparse

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features.thinning import split_trips
from graphst_jax.city.regional.model import Copy, Inputs, RegionBlock
from graphst_jax.graphs.blocks import BlockCutter, to_jraph
from graphst_jax.graphs.patches import patch_pool
from graphst_jax.names import counted

_THINNED_TRIPS = (300, 100, 40, 20)  # per region
_MOST_KEPT = 0.5


def degraded_copies(city: City, rng: np.random.Generator, *, hide: bool) -> Iterator[City]:
    """The same number for any city: with ever fewer trips, and if `hide`, without some sources."""
    for trips in _THINNED_TRIPS:
        if city.flows is None:
            yield city
        else:
            share = min(_MOST_KEPT, trips * city.regions / max(city.flows.sum(), 1))
            yield split_trips(city, share, rng)[0]
    if hide:
        for hidden in (["flows"], ["flows", "attributes"], ["pois"]):
            kept = {"flows", "pois"} - set(hidden)
            has_more = any(getattr(city, name) is not None for name in kept)
            absent: dict[str, Any] = dict.fromkeys(hidden)
            yield dataclasses.replace(city, **absent) if has_more else city


class Copies(struct.PyTreeNode):
    """All regions of all cities, several times over. Copy 0 is the whole data.

    Attributes:
        cutter: One graph, in which region r of copy c is node c × regions + r.
        inputs: A row for each of those nodes.
        axes: (inputs, width) the linear map.
        has_view: (regions, views) as in the record.
        patches: (patches, size) the regions of each block that can be drawn.
        blocks: How many a step draws.
    """

    cutter: BlockCutter
    inputs: Inputs
    axes: jax.Array
    has_view: jax.Array
    patches: jax.Array
    blocks: int = struct.field(pytree_node=False)

    @classmethod
    def plan(
        cls,
        links: Sequence[sparse.csr_array],
        inputs: Sequence[Inputs],
        axes: np.ndarray,
        has_view: np.ndarray,
        config: Config,
    ) -> Self:
        """`links` and `inputs` have an entry for each city of copy 0, then of copy 1, and so on."""
        regions, graph = len(has_view), sparse.block_diag(links, "csr")
        size, blocks = config.blocking(regions, 1, multiview=False)
        whole = graph[:regions, :regions]
        patches = patch_pool(whole + whole.T, size=size, least=blocks, seed=config.seed)
        node_sets = np.vstack([patches + first for first in range(0, graph.shape[0], regions)])
        cutter = BlockCutter.index(to_jraph(graph), node_sets, directed=True).padded()
        stacked = jax.tree.map(lambda *arrays: np.vstack(arrays), *inputs)
        return jax.device_put(cls(cutter, stacked, axes, has_view, patches, blocks))  # type: ignore[arg-type]

    @property
    def summary(self) -> str:
        edges = int(np.asarray(self.cutter.first_edge)[len(self.has_view)])
        return (
            f"The graph has {len(self.has_view):,} nodes and {edges:,} directed edges; a step "
            f"takes {counted(self.blocks, 'block')} of {self.patches.shape[1]:,} nodes."
        )

    @property
    def feed(self) -> Self:
        return self

    def draw(self, key: jax.Array) -> RegionBlock:
        """A random patch, with two random copies; the whole data is one of those."""
        patch_key, copy_key = jax.random.split(key)
        regions, count = jax.random.choice(patch_key, self.patches), len(self.has_view)

        def cut(copy: jax.Array | int) -> Copy:
            nodes = regions + copy * count
            return Copy(self.cutter.cut(nodes), jax.tree.map(lambda x: x[nodes], self.inputs))

        first, second = jax.random.randint(copy_key, (2,), 0, len(self.inputs.values) // count)
        return RegionBlock(cut(0), (cut(first), cut(second)), self.axes, self.has_view[regions])

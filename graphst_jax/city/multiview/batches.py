"""The blocks of each step, drawn on the device."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from graphst_jax.city.config import Config
from graphst_jax.city.multiview.model import CityBlock
from graphst_jax.city.multiview.restorer import SourceValues
from graphst_jax.city.multiview.views import CityGraph, strongest_partners
from graphst_jax.graphs.blocks import BlockCutter
from graphst_jax.graphs.patches import patch_pool
from graphst_jax.names import counted

_ATTENDED_NEIGHBOURS = 8


class Patches(struct.PyTreeNode):
    """A city on the device, with a pool of (patches, regions) `patches` to cut blocks from."""

    cutter: BlockCutter
    regions: SourceValues
    inputs: jax.Array
    neighbours: jax.Array
    has_view: jax.Array
    patches: jax.Array
    blocks: int = struct.field(pytree_node=False)

    @classmethod
    def plan(cls, city: CityGraph, described: SourceValues, config: Config) -> Self:
        regions, run = len(described.seen), city.nodes_per_region
        size, blocks = config.blocking(regions, run)
        patches = patch_pool(city.affinity, size=size, least=blocks, seed=config.seed)
        cutter = BlockCutter.index(city.graph, _nodes_of(patches, run), directed=city.directed)
        inputs, neighbours = jax.jit(SourceValues.inputs)(described), attended_partners(city)
        arrays = {"regions": described, "inputs": inputs, "neighbours": neighbours}
        arrays |= {"has_view": city.has_view}
        return cls(cutter, **jax.device_put(arrays | {"patches": patches}), blocks=blocks)

    @property
    def summary(self) -> str:
        """A sentence on the graph's size and how it is cut."""
        return (
            f"The graph has {len(self.cutter.in_degree):,} nodes and "
            f"{len(self.cutter.graph.edges):,} directed edges; a step takes "
            f"{counted(self.blocks, 'block')} "
            f"of {self.patches.shape[1] * self.nodes_per_region:,} nodes."
        )

    @property
    def feed(self) -> Self | CityBlock:
        return jax.jit(Patches.cut)(self, self.patches[0]) if len(self.patches) == 1 else self

    @property
    def nodes_per_region(self) -> int:
        return len(self.cutter.in_degree) // len(self.inputs)

    def draw(self, key: jax.Array) -> CityBlock:
        """The block of a random patch."""
        return self.cut(jax.random.choice(key, self.patches))

    def cut(self, regions: jax.Array) -> CityBlock:
        """The block of all nodes of `regions`."""
        nodes = _nodes_of(regions, self.nodes_per_region)
        return CityBlock(
            graph=self.cutter.cut(nodes),
            neighbourhoods=self.inputs[self.neighbours[regions]],
            node_region=jnp.arange(len(nodes)) // self.nodes_per_region,
            node_view=self.cutter.graph.nodes["view"][nodes],
            has_view=self.has_view[regions],
            regions=self.regions[regions],
        )


def attended_partners(city: CityGraph) -> np.ndarray:
    return strongest_partners(city.affinity, _ATTENDED_NEIGHBOURS)


def _nodes_of[Indices: (np.ndarray, jax.Array)](regions: Indices, run: int) -> Indices:
    return (regions[..., None] * run + np.arange(run)).reshape(*regions.shape[:-1], -1)

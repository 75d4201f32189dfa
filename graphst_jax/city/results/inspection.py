"""What a city holds and what training on it would take, found with no training."""

import dataclasses
from typing import Any

import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features.gaps import likely_gaps
from graphst_jax.city.features.geography import Geography
from graphst_jax.city.regional.links import region_links
from graphst_jax.names import counted, listed

# Fitted to measured runs on a CPU.
_BASE_BYTES = 0.9e9
_BYTES_PER_EDGE = 70
_ARRAYS_PER_NODE = 7
_ARRAYS_PER_PAIR = 25
_COPIES_OF_THE_WEIGHTS, _INPUT_WEIGHTS = 12, 200_000
_NUMBERS_PER_REGION, _NUMBERS_PER_SLOT, _NUMBERS_PER_CATEGORY = 12_000, 30, 9


@dataclasses.dataclass(frozen=True)
class Inspection:
    """`empty` has, for each source, the regions that lack it. `edges` and `bytes` are estimates."""

    notes: tuple[str, ...]
    summary: str
    empty: dict[str, tuple[str, ...]]
    nodes: int
    edges: int
    blocks: int
    block_nodes: int
    bytes: float

    def __str__(self) -> str:
        lacking = [
            f"{counted(len(ids), 'region has', 'regions have')} no "
            f"{source.replace('pois', 'POIs')}: {listed(ids)}."
            for source, ids in self.empty.items()
            if ids
        ]
        size = (
            f"The graph has {self.nodes:,} nodes and about {self.edges:,} directed edges; a step "
            f"takes {counted(self.blocks, 'block')} of {self.block_nodes:,} nodes."
        )
        memory = f"Expected memory: about {self.bytes / 1e9:.1f} GB."
        lacking = lacking or ["No region lacks a view that the city has."]
        return "\n".join([*self.notes, self.summary, *lacking, size, memory])


def inspect(city: City, config: Config | None = None, **settings: Any) -> Inspection:
    """Describes a city, and the run that `pretrain` would make, with no training.

    Args:
        city: The city.
        config: The settings; `Config()` by default.
        **settings: Fields of `Config` to override.

    Returns:
        What was read, which regions lack a source, and the graph's size. Print it.

    Raises:
        InputError: If a setting cannot be used.

    Example:
        >>> import graphst_jax as gj
        >>> gj.inspect(gj.synthetic_city(16).to_city(slots=2), terms="paper").nodes
        64
    """
    config = (config or Config()).replace(**settings)
    run, edges = (
        _multiview_graph(city, config) if config.is_multiview else (1, _links(city, config))
    )
    size, blocks = config.blocking(city.regions, run, multiview=config.is_multiview)
    floats = _ARRAYS_PER_NODE * city.regions * run * config.width
    floats += _ARRAYS_PER_PAIR * blocks * (size * run) ** 2
    weights = _INPUT_WEIGHTS + (2 * config.layers + 5) * config.width**2
    floats += (_COPIES_OF_THE_WEIGHTS + 2 * blocks) * weights
    if not config.is_multiview:
        categories = 0 if city.pois is None else city.pois.shape[1]
        traits = _NUMBERS_PER_SLOT * city.slots + _NUMBERS_PER_CATEGORY * categories
        floats += (_NUMBERS_PER_REGION + traits) * city.regions
    empty = {
        source: tuple(city.ids[region] for region in np.flatnonzero(~present))
        for source, present in city.has_data.items()
    }
    memory = _BASE_BYTES + _BYTES_PER_EDGE * edges + 4 * floats
    return Inspection(
        (*city.notes, *likely_gaps(city, config)),
        city.summary,
        empty,
        city.regions * run,
        edges,
        blocks,
        size * run,
        memory,
    )


def _links(city: City, config: Config) -> int:
    return region_links(city, Geography.of(city, config.geography_neighbours), config).nnz


def _multiview_graph(city: City, config: Config) -> tuple[int, int]:
    """The nodes of a region, and about how many edges there are."""
    others = (city.pois is not None) + (city.coordinates is not None)
    run = city.slots + others
    within = run * (run - 1) - city.slots * max(city.slots - 3, 0)
    chosen = (city.pois is not None) * config.poi_neighbours * 1.45  # not all choices are mutual
    chosen += (city.coordinates is not None) * config.geography_neighbours * 1.15
    edges = city.regions * (within + round(min(chosen, others * (city.regions - 1))))
    if city.flows is not None:
        flows = city.flows if config.mobility == "directed" else city.flows + city.flows.T
        edges += flows.nnz - int(np.count_nonzero(flows.diagonal()))
    return run, edges
